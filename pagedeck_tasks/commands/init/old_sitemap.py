"""Takes over from the old sitemap: its address, pairs, documents, media and dates."""

import csv
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from io import StringIO
from typing import NamedTuple
from urllib.parse import unquote

from pagedeck_tasks.base.diagnostics import SHOWN, Diagnostic, count, few
from pagedeck_tasks.base.files import read_limited, write_user_files
from pagedeck_tasks.base.languages import X_DEFAULT, is_tag, normalize_tag
from pagedeck_tasks.base.urls import bare_host, origin_in, readable, resolve, stem
from pagedeck_tasks.commands.init.draft import ConfigDraft
from pagedeck_tasks.commands.init.evidence import Files, Mount, mount_of
from pagedeck_tasks.commands.init.exclusions import literal
from pagedeck_tasks.commands.init.settings import Generator
from pagedeck_tasks.config.load import INDEX_NAME
from pagedeck_tasks.config.model import Config, file_name, fold, owner_of
from pagedeck_tasks.pages.listing import Page
from pagedeck_tasks.pages.model import Omit, Pages
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.publish.ownership import obstacle
from pagedeck_tasks.read.discovery import (
    USUAL_NAMES,
    Discovery,
    build_times,
    credible_dates,
    sitemaps_in,
)
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.html.files import address_of
from pagedeck_tasks.sources.html.tags import PageTags
from pagedeck_tasks.sources.sources import crawled_robots
from pagedeck_tasks.state.model import Entries, Entry, links_text, merged

COPIES = "config/old-sitemap"
_DEEPEST_BASE = 4
_DOCUMENTS = (".pdf", ".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".odt", ".epub", ".rtf")
_EXAMPLES = 3
_UNPAIRED = (
    "the pages' paths differ and their heads do not link them. Add hreflang links to the heads, "
    "or rows with a `key` beside `html = true`"
)


class OldSitemap(NamedTuple):
    entries: Entries
    files: list[str]
    entry_points: list[str]
    """The files that no index names, so that crawlers were given their addresses."""
    unread: list[Diagnostic]
    images: dict[str, set[str]]
    """The images of each URL, as they are written."""


def read_old_sitemap(folder: str, given: Mount, pages: Files, home_page: bytes) -> OldSitemap:
    """Read the sitemaps in a folder. URLs that were built for another address are moved to ours."""
    discovery, origin = Discovery(), given.origin
    discovery.add_folder(folder)
    found = [(_repaired(url, origin), entry) for url, entry in discovery.state if url]
    hosts = {bare_host(url) for url, _ in found if url}
    ours = hosts if len(hosts) == 1 else {bare_host(f"{origin}/")}
    old_base = base = ""
    if bare_host(f"{origin}/") not in ours:
        # Another host's base path is ours only if the pages' own links need it.
        old_base = _base_of(files_at([url for url, _ in found], pages))
        is_needed = re.search(rb"(?:href|src)=[\"']?%b/" % re.escape(old_base.encode()), home_page)
        base = given.base or (old_base if is_needed else "")

    def moved(href: str) -> str:
        url = _repaired(href, origin) or href
        if bare_host(url) not in ours:
            return url
        return origin + base + url.removeprefix(origin_in(url)).removeprefix(old_base)

    @cache
    def links(text: str) -> str:
        by_tag = Entry(links=text).links_by_tag
        return links_text((fold(tag), moved(href)) for tag, href in by_tag.items() if tag)

    entries = merged((moved(url), e._replace(links=links(e.links))) for url, e in found if url)
    files = sorted({*sitemaps_in(folder), *discovery.entry_points})
    # A file in gzip beside its plain twin is not an address of its own.
    entry_points = [f for f in discovery.entry_points if f not in (f"{each}.gz" for each in files)]
    names = (
        [os.path.relpath(f).replace(os.sep, "/") for f in each] for each in (files, entry_points)
    )
    images = defaultdict(set)
    if any(entry.images for entry in entries.values()):
        for url, image in discovery.state.images():
            images[moved(url)].add(image)
    return OldSitemap(entries, next(names), next(names), discovery.state.unread, images)


def _repaired(written: str, origin: str) -> str:
    """A template may write only paths, omit the scheme, or put other text before a URL."""
    address, mark, query = written.partition("?")
    address = re.sub(r"^.+(?=https?://)", "", address)
    if bare_host(f"https://{address}") == bare_host(f"{origin}/"):
        address = f"//{address}"
    return resolve(address + mark + query, origin) or ""


def files_at(urls: Collection[str], files: Files) -> dict[str, str]:
    """Find the URL under which each file is listed, whatever its base and spelling."""
    by_stem = {stem(address_of(name)): name for name in files}
    parts = [stem(url).split("/")[3:] for url in urls]

    def names_below(depth: int) -> list[str | None]:
        return [by_stem.get("".join(f"/{part}" for part in each[depth:])) for each in parts]

    options = [names_below(depth) for depth in range(_DEEPEST_BASE)]
    sizes = [len(set(names) - {None}) for names in options]
    # Without its first folder, a translation's URL fits a file too, so a base must fit far more.
    best = next(
        names for names, size in zip(options, sizes, strict=True) if size * 3 >= max(sizes) * 2
    )
    return {name: url for name, url in zip(best, urls, strict=True) if name}


def _base_of(urls: dict[str, str]) -> str:
    mount = mount_of({name: PageTags(canonical=url) for name, url in urls.items()})
    return mount.base if mount else ""


def add_index(draft: ConfigDraft, old: OldSitemap, generator: Generator | None) -> None:
    config = draft.config()
    usable = [
        name
        for name in _named_in_robots(config)
        if INDEX_NAME.fullmatch(name) and not owner_of(config.sitemap, config.locales, name)
    ]
    index, reason = _index_name(config, old, generator, usable)
    if index != config.sitemap.index_name:
        draft.sitemap["index"], draft.comments["index"] = index, reason
    files = [(tree.folder, index) for tree in config.trees]
    files += [(e.folder, file_name(config.sitemap, c)) for c, e in config.locales.items()]
    if any(obstacle(config, folder, name, False) for folder, name in files):
        draft.sitemap["overwrite"] = True
        draft.comments["overwrite"] = "The new sitemap replaces the generator's own."


def _index_name(
    config: Config, old: OldSitemap, generator: Generator | None, named: list[str]
) -> tuple[str, str]:
    """Return the name for the index, and the reason for it. robots.txt has the `named` ones."""
    if generator and generator.reads_sitemap:
        return USUAL_NAMES[1], f"{generator.name} reads its own {USUAL_NAMES[0]} in the browser."
    if named:
        return min(named, key=lambda name: name not in USUAL_NAMES), "robots.txt names this file."
    known = {n for n in USUAL_NAMES for tree in config.trees if tree.file(n) in old.entry_points}
    if USUAL_NAMES[0] not in known and (usual := [name for name in USUAL_NAMES if name in known]):
        return usual[0], "The old index is at this address."
    return USUAL_NAMES[0], ""


def save_copies(old: OldSitemap, folder: str) -> list[str]:
    """Copy the old files, before a build replaces them. An earlier copy is never overwritten."""
    if not old.files:
        return []
    root, target, number = os.getcwd(), COPIES, 1
    while os.path.lexists(target):
        target = f"{COPIES}-{(number := number + 1)}"
    copies = (
        (f"{target}/{os.path.relpath(file, folder)}", read_limited(root, file, limits.TABLE_BYTES))
        for file in old.files
    )
    write_user_files(root, copies)
    return [f"Saved a copy of the old sitemap files in {target}/."]


def describe(config: Config, old: OldSitemap, generator: Generator | None) -> list[str]:
    """Say which of the old addresses the new index takes, and what to do about the others."""
    index = config.sitemap.index_name
    ours = {tree.file(index) for tree in config.trees}
    how = f" ({generator.sitemap_switch})" if generator and generator.sitemap_switch else ""
    lines = [f"The old sitemap {each.place} {each.problem}." for each in old.unread[:SHOWN]]
    if old.unread[SHOWN:]:
        lines.append(f"Neither were {few([each.place for each in old.unread[SHOWN:]])}.")
    if taken := [file for file in old.files if file in ours]:
        lines.append(
            f"The new index replaces {few(taken)}. You can switch the generator's own off{how}."
        )
    named = _named_in_robots(config)
    # Crawlers know only the files that are at the top or in robots.txt.
    known = {tree.file(name) for tree in config.trees for name in (*USUAL_NAMES, *named)}
    known |= {f for f in old.entry_points if os.path.dirname(f) in map(os.path.dirname, ours)}
    if others := [file for file in old.entry_points if file in known - ours]:
        lines.append(
            f"The old sitemap at {few(others)} stays beside the new index. "
            f"Submit {config.trees[0].url(index)} to search engines before you remove it."
        )
    if stale := [name for name in named if name != index]:
        lines.append(
            f"robots.txt also names {few(stale)}. `doit check` fails once such a file is gone: "
            f"then have robots.txt name only {index}."
        )
    return lines


def _named_in_robots(config: Config) -> list[str]:
    """Return the files that robots.txt names, on the tree's host in any spelling."""
    names = []
    for tree in config.trees:
        host = re.escape(tree.origin.partition("//")[2].removeprefix("www."))
        for line in RobotsTxt(crawled_robots(config, tree)).sitemaps:
            if found := re.fullmatch(
                rf"(?:https?://(?:www\.)?{host})?/([^/].*)", line, re.IGNORECASE
            ):
                names.append(found[1])
    return list(dict.fromkeys(names))


def pages_by_old_url(site: Site, old: Iterable[str]) -> dict[str, Page]:
    """Return the listed page that each of the old URLs stands for, where there is one."""
    found = {}
    for url in old:
        built = site.html.locate(url)
        page = built and built.locale and site.lookup.page(built.locale, built.path)
        if page and page.key is not None:
            found[url] = page
    return found


def keyed_rows(site: Site, old: Entries) -> str:
    """Return a table that pairs the translations which only the old sitemap links, if any."""
    rows: set[tuple[str, str, str]] = set()
    groups = list(_old_groups(site, old))
    claimed = {page for versions in groups for page in versions.items()}
    for versions in groups:
        keys = {site.listings[code].keys[path] for code, path in versions.items()}
        if len(keys) > 1:
            # The versions that the site already pairs with these stay, where they fit.
            for page in (
                each for key in sorted(keys) for each in site.lookup.versions(key).items()
            ):
                if page not in claimed and page[0] not in versions:
                    claimed.add(page)
                    versions[page[0]] = page[1]
            key = f"{min(versions)}:{versions[min(versions)] or '/'}"
            rows |= {(key, code, path or "/") for code, path in versions.items()}
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows([("key", "locale", "path"), *sorted(rows)])
    return text.getvalue() if rows else ""


def _old_groups(site: Site, old: Entries) -> Iterator[dict[str, str]]:
    """Yield the paths, by locale, that the old sitemap links both ways, unless a head differs."""
    pages = pages_by_old_url(site, old)
    groups: dict[tuple[str, str], dict[str, str]] = {}

    def group_of(page: Page) -> dict[str, str]:
        code, built = page.locale.code, site.html.locate(page.url)
        is_declared = built and any(
            site.html.locate(built.resolve(href)) not in (None, built)
            for _, href in built.tags.alternates
        )
        own = site.lookup.versions(page.key or "") if is_declared else {code: page.path}
        return groups.get((code, page.path)) or dict(own)

    # A link may spell its page differently from that page's entry.
    entry_of = {stem(url): url for url in pages}

    def linked_from(url: str) -> list[str]:
        hrefs = (href for tag, href in old[url].links_by_tag.items() if tag != X_DEFAULT)
        return [href if href in pages else entry_of.get(stem(href), "") for href in hrefs]

    linked = {url: linked_from(url) for url in pages}
    for url, page in pages.items():
        for href in linked[url]:
            if url in linked.get(href, ()):
                one, other = group_of(page), group_of(pages[href])
                if all(one.get(code, path) == path for code, path in other.items()):
                    both = one | other
                    groups |= dict.fromkeys(both.items(), both)
    yield from {id(group): group for group in groups.values()}.values()


def add_documents(draft: ConfigDraft, site: Site, old: Entries, files: set[str]) -> None:
    """`files` are the folder's files that are not HTML, by their paths from the project."""
    listed: dict[str, dict[str, str]] = defaultdict(dict)
    for url in old:
        tree = next((each for each in site.config.trees if each.holds(url)), None)
        if (
            tree
            and url.lower().endswith(_DOCUMENTS)
            and (file := tree.file(tree.name_at(url))) in files
        ):
            listed[os.path.splitext(url)[1]][file] = url.removeprefix(tree.base_url)
    present = Counter(os.path.splitext(file)[1] for file in files)
    patterns = []
    for ending, paths in sorted(listed.items()):
        patterns += (
            [f"*{ending}"]
            if len(paths) == present[ending]
            else sorted(map(literal, paths.values()))
        )
    if patterns:
        draft.set("documents", patterns, "The old sitemap lists these too.")


def add_media(draft: ConfigDraft, old: Entries) -> None:
    for name in ("images", "videos"):
        if any(getattr(entry, name) for entry in old.values()):
            draft.sitemap[name], draft.comments[name] = True, f"The old sitemap has {name}."
    for name, _ in Counter(e.publication for e in old.values() if e.publication).most_common(1):
        draft.news = {"name": " ".join(name.split())[:100]}


def add_dates(draft: ConfigDraft, site: Site, old: Entries) -> tuple[dict[str, str], list[str]]:
    """Choose where dates come from. Return those that must be stored, by URL, and any remark."""
    config, pages = site.config, pages_by_old_url(site, old)
    stored = {pages[url].url: date for url, date in credible_dates(old)[0].items() if url in pages}
    sitemap = config.sitemap._replace(lastmod="declared")
    listings = Site(config._replace(sitemap=sitemap), site.store).listings
    declared = {
        config.locales[code].url(path): extras.lastmod
        for code, own in listings.items()
        for path, extras in own.extras.items()
        if extras.lastmod
    }
    faults = [fault for own in listings.values() for fault in own.faults_at(_misdated(own))]
    reasons = [fault.on_one_line() for fault in faults]
    if of_build := build_times(declared, len(declared)):
        day = declared[of_build[0]][:10]
        reasons.append(f"{len(of_build):,} pages declare {day}, which may be the day of a build.")
    if declared and not reasons and declared.keys() >= stored.keys():
        draft.sitemap["lastmod"] = "declared"
        draft.comments["lastmod"] = "The pages declare when they changed."
        return {}, []
    if stored:
        draft.sitemap["lastmod"] = "content"
        draft.comments["lastmod"] = "A page keeps the old sitemap's date until its content changes."
    return stored, [f'lastmod = "declared" was not chosen: {each}' for each in reasons[:1]]


def _misdated(listing: Pages) -> list[str]:
    return [path for path, each in listing.omissions.items() if each.kind is Omit.MISDATED]


def differences(site: Site, old: OldSitemap) -> list[str]:
    """Say how the new sitemaps will differ from the old one."""
    pages, locales = pages_by_old_url(site, old.entries), site.config.locales
    listed = {locales[c].url(p) for c, own in site.listings.items() for p in own.paths.values()}
    groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for url in sorted(old.entries.keys() - pages.keys()):
        groups["URL", "lost", _why_lost(site, url)].append(url)
    for url, page in sorted(pages.items()):
        for what, reason, link in _changed_links(site, old.entries[url].links_by_tag, page):
            groups["link", what, reason].append(f"{url} -> {link}")
        if page.url != url:
            groups["URL", "respelled", "the pages or the host say so"].append(
                f"{url} -> {page.url}"
            )
    for url in sorted(listed - {page.url for page in pages.values()}):
        groups["URL", "gained", "each is a public page that the old sitemap lacks"].append(url)
    before = count(len(old.entries), "URL")
    lines = [f"The old sitemap lists {before}, and the new ones {len(listed):,}."]
    for (noun, what, reason), items in sorted(groups.items(), key=lambda g: g[0][1] != "lost"):
        # Only a lost URL is likely to need a fix, so one example is enough for the rest.
        examples = few(list(map(readable, items)), _EXAMPLES if noun + what == "URLlost" else 1)
        lines += [f"  {count(len(items), noun)} would be {what}: {reason}.", f"    {examples}"]
    return lines + _lost_extras(site, old, pages)


def _why_lost(site: Site, url: str) -> str:
    if (built := site.html.locate(url)) is None:
        if re.search(r"\.(?!html?$)\w{2,4}$", url):
            return "only `build.documents` lists other files than HTML"
        return "there is no such file"
    page = built.locale and site.lookup.page(built.locale, built.path)
    reason = (page and page.omission) or (built.omit and built.omit.value)
    return f"each is {reason or 'outside every locale'}"


def _changed_links(site: Site, old: dict[str, str], page: Page) -> Iterator[tuple[str, str, str]]:
    """Yield each link that a page loses to another listed page, with the reason."""
    links = site.lookup.links(page.locale.code, page.path) if old else None
    new = {tag.lower(): href for tag, href in links.alternates} if links else {}
    by_language = {href: tag for tag, href in new.items() if tag != X_DEFAULT}
    for tag, href in old.items():
        target, link = pages_by_old_url(site, [href]).get(href), f"{href} ({tag})"
        if target is None or target.url in (page.url, new.get(tag)):
            continue
        if tag == X_DEFAULT:
            yield "lost", "no head gives that x-default; `build.xDefault` can", link
        elif not is_tag(normalize_tag(tag)):
            yield "lost", "each has a tag that is not a language", link
        elif target.url in by_language:
            yield "retagged", "the pages give another tag", f"{link} as {by_language[target.url]}"
        else:
            yield "lost", _UNPAIRED, link


def _lost_extras(site: Site, old: OldSitemap, pages: dict[str, Page]) -> list[str]:
    """Say how many of the dates, images and videos of listed pages are not kept, and why."""
    lost = Counter[tuple[str, str]]()
    why_not = {url: why for why, urls in credible_dates(old.entries)[1].items() for url in urls}
    for url, page in pages.items():
        entry, extras = old.entries[url], site.listings[page.locale.code].extras.get(page.path)
        if entry.lastmod and not (extras and extras.lastmod):
            lost["date", why_not.get(url, "the page declares none")] += 1
        for name in ("images", "videos"):
            if getattr(entry, name) and not (extras and getattr(extras, name)):
                lost[name, "the page's own content or structured data has none"] += 1
        if extras and extras.images:
            gone = {*map(_file_name, old.images.get(url, ()))}
            gone -= {*map(_file_name, extras.images.split("\n"))}
            lost["image", "the page's own content and structured data have others"] += len(gone)
    lines = []
    for (what, why), number in sorted((+lost).items()):
        is_of_urls = what in ("images", "videos")
        amount = f"The {what} of {count(number, 'URL')}" if is_of_urls else count(number, what)
        lines.append(f"  {amount} would not be kept: {why}.")
    return lines


def _file_name(url: str) -> str:
    return unquote(url.partition("?")[0].rpartition("/")[2])
