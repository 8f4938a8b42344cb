"""Takes over from the old sitemap: its address, pairs, documents, media and dates."""

import csv
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from io import StringIO
from posixpath import basename
from typing import NamedTuple
from urllib.parse import unquote

from pagedeck_tasks.base.diagnostics import SHOWN, Diagnostic, count, few
from pagedeck_tasks.base.files import read_limited, write_user_files
from pagedeck_tasks.base.languages import X_DEFAULT, is_tag, normalize_tag
from pagedeck_tasks.base.urls import bare_host, origin_in, readable, resolve, stem
from pagedeck_tasks.commands.init.draft import ROUTES, ConfigDraft
from pagedeck_tasks.commands.init.evidence import Files, Mount, mount_of
from pagedeck_tasks.commands.init.exclusions import listed_pages, literal
from pagedeck_tasks.commands.init.settings import Generator
from pagedeck_tasks.config.load import INDEX_NAME
from pagedeck_tasks.config.model import Config, file_name, fold, owner_of
from pagedeck_tasks.pages.listing import Page
from pagedeck_tasks.pages.model import Extras, Omit
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.publish.ownership import obstacle
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.html.files import HtmlFiles, address_of
from pagedeck_tasks.sources.html.tags import PageTags
from pagedeck_tasks.sources.sources import crawled_robots
from pagedeck_tasks.state.dating import build_times, credible_dates
from pagedeck_tasks.state.discovery import USUAL_NAMES, Discovery, sitemaps_in
from pagedeck_tasks.state.model import Entries, Entry, links_text, merged

COPIES = "config/old-sitemap"
_DEEPEST_BASE = 4
_DOCUMENTS = (".pdf", ".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".odt", ".epub", ".rtf")
_EXAMPLES = 3
_GAINED = "each is a public page that the old sitemap lacks"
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
    images = defaultdict(set)
    for url, image in discovery.state.images() if any(e.images for e in entries.values()) else ():
        images[moved(url)].add(image)
    return OldSitemap(entries, _names(files), _names(entry_points), discovery.state.unread, images)


def _names(files: list[str]) -> list[str]:
    return [os.path.relpath(file).replace(os.sep, "/") for file in files]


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
    options = [
        [by_stem.get("/".join(["", *each[depth:]])) for each in parts]
        for depth in range(_DEEPEST_BASE)
    ]
    # Any one URL fits the home page, with its whole path as the base.
    fits = [len(set(names) - {None}) - bool(depth) for depth, names in enumerate(options)]
    # Without its first folder, a translation's URL fits a file too, so a base must fit far more.
    best = next(o for o, fit in zip(options, fits, strict=True) if fit * 3 >= max(fits) * 2)
    return {name: url for name, url in zip(best, urls, strict=True) if name}


def _base_of(urls: dict[str, str]) -> str:
    mount = mount_of({name: PageTags(canonical=url) for name, url in urls.items()})
    return mount.base if mount else ""


def add_index(draft: ConfigDraft, old: OldSitemap, generator: Generator | None) -> None:
    """Put the index at the address that crawlers know."""
    config = draft.config()
    index, reason = config.sitemap.index_name, ""
    named = [
        name
        for name in _named_in_robots(config)
        if INDEX_NAME.fullmatch(name) and not owner_of(config.sitemap, config.locales, name)
    ]
    usual = [n for n in USUAL_NAMES for tree in config.trees if tree.file(n) in old.entry_points]
    if generator and generator.reads_sitemap:
        index, reason = USUAL_NAMES[1], f"{generator.name} reads its own {index} in the browser."
    elif named:
        index, reason = min(named, key=lambda n: n not in USUAL_NAMES), "robots.txt names it."
    elif usual:
        index, reason = usual[0], "The old index is at this address."
    if index != config.sitemap.index_name:
        draft.set("sitemap.index", index, reason)
    files = [(tree.folder, index) for tree in config.trees]
    files += [(e.folder, file_name(config.sitemap, c)) for c, e in config.locales.items()]
    if any(obstacle(config, folder, name, False) for folder, name in files):
        draft.set("sitemap.overwrite", True, "The new sitemap replaces the generator's own.")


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
    if taken := [file for file in old.files if file in ours]:
        lines.append(
            f"The new index replaces {few(taken)}. You can switch the generator's own off{how}."
        )
    named = _named_in_robots(config)
    # Crawlers know only the files that are at the top or in robots.txt.
    known = {t.file(n) for t in config.trees for n in (*named, *map(basename, old.entry_points))}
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
    urls = (
        _repaired(line, tree.origin)
        for tree in config.trees
        for line in RobotsTxt(crawled_robots(config, tree)).sitemaps
    )
    hosts = {bare_host(tree.origin) for tree in config.trees}
    return list(dict.fromkeys(url.split("/", 3)[3] for url in urls if bare_host(url) in hosts))


def pages_by_old_url(site: Site, old: Iterable[str]) -> dict[str, Page]:
    """Return the listed page that each of the old URLs stands for, where there is one."""
    found = {}
    for url in old:
        built = site.html.locate(url)
        page = built and built.locale and site.lookup.page(built.locale, built.path)
        if page and page.key is not None:
            found[url] = page
    return found


def with_old_links(html: HtmlFiles, old: Entries) -> Files:
    """Return the tags that pages would have, if their heads also had their old hreflang links."""
    found = {}
    for url, entry in old.items():
        if entry.links and (built := html.locate(url)):
            in_head = {fold(tag) for tag, _ in built.tags.alternates}
            lines = [f"{t}\t{href}\n" for t, href in entry.links_by_tag.items() if t not in in_head]
            found[built.file] = built.tags._replace(hreflangs=built.tags.hreflangs + "".join(lines))
    return found


def add_pairs(draft: ConfigDraft, site: Site, linked: Site) -> None:
    """Keep in a table the translations that are paired only in the site `with_old_links`."""
    new_keys = {built.file: key for built, key in listed_pages(linked).items()}
    groups: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    for built, key in listed_pages(site).items():
        if built.locale and key and new_keys.get(built.file):
            groups[new_keys[built.file]][built.locale.code, built.path or "/"] = key
    rows = [
        (":".join(min(keys)), *page)
        for keys in groups.values()
        # Each locale has one row for a key, and a group that the site has already needs none.
        if len({code for code, _ in keys}) == len(keys) and len(set(keys.values())) > 1
        for page in keys
    ]
    if rows and not os.path.lexists(ROUTES):
        text = StringIO()
        csv.writer(text, lineterminator="\n").writerows([("key", "locale", "path"), *sorted(rows)])
        draft.set("routes", ROUTES, "It pairs translations that only the old sitemap links.")
        draft.build["html"], draft.rows = True, text.getvalue()


def add_documents(draft: ConfigDraft, site: Site, old: Entries, files: set[str]) -> None:
    """`files` are the folder's files that are not HTML, by their paths from the project."""
    listed: dict[str, dict[str, str]] = defaultdict(dict)
    for tree in site.config.trees:
        for url in (each for each in old if tree.holds(each) and each.lower().endswith(_DOCUMENTS)):
            if (file := tree.file(tree.name_at(url))) in files:
                listed[os.path.splitext(url)[1]][file] = literal(url.removeprefix(tree.base_url))
    present = Counter(os.path.splitext(file)[1] for file in files)
    patterns = []
    for ending, paths in sorted(listed.items()):
        patterns += [f"*{ending}"] if len(paths) == present[ending] else sorted(paths.values())
    if patterns:
        draft.set("documents", patterns, "The old sitemap lists these too.")


def add_media(draft: ConfigDraft, old: Entries) -> None:
    for name in ("images", "videos"):
        if any(getattr(entry, name) for entry in old.values()):
            draft.set(f"sitemap.{name}", True, f"The old sitemap has {name}.")
    for name, _ in Counter(e.publication for e in old.values() if e.publication).most_common(1):
        draft.news = {"name": " ".join(name.split())[:100]}


def add_dates(draft: ConfigDraft, site: Site, old: Entries) -> list[str]:
    """Choose where dates come from, and return any remark about that."""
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
    reasons = [
        fault.on_one_line()
        for own in listings.values()
        for fault in own.faults_at([p for p, o in own.omissions.items() if o.kind is Omit.MISDATED])
    ]
    if of_build := build_times(declared, len(declared)):
        day = declared[of_build[0]][:10]
        reasons.append(f"{len(of_build):,} pages declare {day}, which may be the day of a build.")
    if declared and not reasons and declared.keys() >= stored.keys():
        draft.set("sitemap.lastmod", "declared", "The pages declare when they changed.")
        return []
    if stored:
        draft.set("sitemap.lastmod", "content", "A page keeps its old date until it changes.")
        draft.dates = stored
    return [f'lastmod = "declared" was not chosen: {each}' for each in reasons[:1]]


class _Change(NamedTuple):
    noun: str
    outcome: str
    reason: str
    item: str


def differences(site: Site, old: OldSitemap) -> list[str]:
    """Say how the new sitemaps will differ from the old one."""
    pages, locales = pages_by_old_url(site, old.entries), site.config.locales
    listed = {locales[c].url(p) for c, own in site.listings.items() for p in own.paths.values()}
    why_undated = {u: why for why, urls in credible_dates(old.entries)[1].items() for u in urls}
    gone = sorted(old.entries.keys() - pages.keys())
    changes = [_Change("URL", "be lost", _why_lost(site, url), url) for url in gone]
    for url, page in sorted(pages.items()):
        changes += _changed_links(site, old.entries[url].links_by_tag, page)
        changes += _changed_entry(site, old, url, page, why_undated)
    for url in sorted(listed - {page.url for page in pages.values()}):
        changes.append(_Change("URL", "be gained", _GAINED, url))
    groups = defaultdict(list)
    for noun, outcome, reason, item in changes:
        groups[noun, outcome, reason].append(readable(item))
    before = count(len(old.entries), "URL")
    lines = [f"The old sitemap lists {before}, and the new ones {len(listed):,}."]
    for (noun, outcome, reason), items in groups.items():
        # Only a lost URL is likely to need a fix, so one example is enough for the rest.
        examples = few(items, _EXAMPLES if (noun, outcome) == ("URL", "be lost") else 1)
        lines += [f"  {count(len(items), noun)} would {outcome}: {reason}.", f"    {examples}"]
    return lines


def _why_lost(site: Site, url: str) -> str:
    if (built := site.html.locate(url)) is None:
        if re.search(r"\.(?!html?$)\w{2,4}$", url):
            return "only `build.documents` lists other files than HTML"
        return "there is no such file"
    page = built.locale and site.lookup.page(built.locale, built.path)
    reason = (page and page.omission) or (built.omit and built.omit.value)
    return f"each is {reason or 'outside every locale'}"


def _changed_links(site: Site, old: dict[str, str], page: Page) -> Iterator[_Change]:
    """Yield each link that a page loses to another listed page."""
    links = site.lookup.links(page.locale.code, page.path) if old else None
    new = {tag.lower(): href for tag, href in links.alternates} if links else {}
    tag_at = {href: tag for tag, href in new.items() if tag != X_DEFAULT}
    for tag, href in old.items():
        target, link = pages_by_old_url(site, [href]).get(href), f"{page.url} -> {href} ({tag})"
        if target is None or target.url in (page.url, new.get(tag)):
            continue
        if tag == X_DEFAULT:
            yield _Change("link", "be lost", "`build.xDefault` does not give that page", link)
        elif not is_tag(normalize_tag(tag)):
            yield _Change("link", "be lost", "each has a tag that is not a language", link)
        elif other := tag_at.get(target.url):
            yield _Change("link", "be retagged", "the pages give another tag", f"{link} as {other}")
        else:
            yield _Change("link", "be lost", _UNPAIRED, link)


def _changed_entry(
    site: Site, old: OldSitemap, url: str, page: Page, why_undated: dict[str, str]
) -> Iterator[_Change]:
    entry, new = old.entries[url], site.listings[page.locale.code].extras.get(page.path, Extras())
    if page.url != url:
        yield _Change("URL", "be respelled", "the pages or the host say so", f"{url} -> {page.url}")
    if entry.lastmod and not new.lastmod:
        yield _Change("date", "not be kept", why_undated.get(url, "the page declares none"), url)
    if entry.videos and not new.videos:
        yield _Change("URL", "lose every video", "the page and its structured data have none", url)
    kept = set(map(_file_name, new.images.split("\n")))
    for image in sorted(each for each in old.images.get(url, ()) if _file_name(each) not in kept):
        yield _Change("image", "not be kept", "the page's own content does not show it", image)


def _file_name(url: str) -> str:
    return unquote(url.partition("?")[0].rpartition("/")[2])
