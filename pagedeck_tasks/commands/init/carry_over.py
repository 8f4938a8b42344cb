"""Carries over what was true in the old sitemap: translation pairs, documents, media and dates."""

import csv
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from io import StringIO
from itertools import islice
from urllib.parse import unquote

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.text import count
from pagedeck_tasks.commands.init.draft import Draft
from pagedeck_tasks.commands.init.exclusions import literal
from pagedeck_tasks.inventory.inventory import Entries
from pagedeck_tasks.pages.lookup import Page
from pagedeck_tasks.pages.model import Omit, Pages
from pagedeck_tasks.read.discovery import credible_dates
from pagedeck_tasks.site import Site

ROUTES = "config/routes.csv"
_DOCUMENTS = (".pdf", ".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".odt", ".epub", ".rtf")


def pages_by_old_url(site: Site, old: Entries) -> dict[str, Page]:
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


def add_documents(draft: Draft, site: Site, old: Entries, files: set[str]) -> None:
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


def add_media(draft: Draft, old: Entries) -> None:
    for name in ("images", "videos"):
        if any(getattr(entry, name) for entry in old.values()):
            draft.sitemap[name], draft.comments[name] = True, f"The old sitemap has {name}."
    for name, _ in Counter(e.publication for e in old.values() if e.publication).most_common(1):
        draft.news = {"name": " ".join(name.split())[:100]}


def add_dates(draft: Draft, declared: Site, old: Entries) -> dict[str, str]:
    """Choose where dates come from, and return those that must be stored, by URL.

    `declared` is the site as it would be with lastmod = "declared".
    """
    listings = declared.listings.values()
    number = sum(bool(each.lastmod) for own in listings for each in own.extras.values())
    has_bad_date = any(map(_misdated, listings))
    pages = pages_by_old_url(declared.without_dates(), old)
    stored = {pages[url].url: date for url, date in credible_dates(old)[0].items() if url in pages}
    # Under "content", a page's declared date is its first one too, so that keeps both.
    if number and not has_bad_date and (number >= len(stored) or number * 2 >= len(pages)):
        draft.sitemap["lastmod"] = "declared"
        draft.comments["lastmod"] = "The pages declare when they changed."
        return {}
    if stored:
        draft.sitemap["lastmod"] = "content"
        draft.comments["lastmod"] = "The old sitemap has dates, which go into lastmod.toml."
    return stored


def unreadable_dates(declared: Site) -> list[str]:
    faults = (
        fault for own in declared.listings.values() for fault in own.faults_at(_misdated(own))
    )
    return [
        f'Set lastmod = "declared" once this is fixed, or no page has a date: {fault.on_one_line()}'
        for fault in islice(faults, 1)
    ]


def _misdated(listing: Pages) -> list[str]:
    return [path for path, each in listing.omissions.items() if each.kind is Omit.MISDATED]


def account(site: Site, old: Entries, images: dict[str, set[str]]) -> list[str]:
    """Say how many of the old dates, images and videos are not kept, and why."""
    pages, lost = pages_by_old_url(site, old), Counter[tuple[str, str]]()
    why_not = {url: why for why, urls in credible_dates(old)[1].items() for url in urls}
    for url, entry in old.items():
        page = pages.get(url)
        extras = page and site.listings[page.locale.code].extras.get(page.path)
        if entry.lastmod and not (extras and extras.lastmod):
            why = "the page declares none" if page else "the URL is not listed"
            lost["date", why_not.get(url, why)] += 1
        for name in ("images", "videos"):
            if page and getattr(entry, name) and not (extras and getattr(extras, name)):
                lost[name, "the page's own content or structured data has none"] += 1
        if extras and extras.images:
            gone = {*map(_file_name, images.get(url, ()))}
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
