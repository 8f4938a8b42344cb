"""Turns the HTML files of each locale into its pages, and pairs them with their translations."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from posixpath import dirname

from pagedeck_tasks.base.dates import earliest, normalize_date
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, InvalidValue, few, shown
from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.urls import are_exact, exact_url, normalize_url, origin_in
from pagedeck_tasks.config.hosts import SERVICE_PATHS
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.pages.media import images_of, videos_of
from pagedeck_tasks.pages.model import Extras, Omission, Omit, Pages, SourceLocations
from pagedeck_tasks.pages.patterns import PagePatterns
from pagedeck_tasks.pages.template import Items, Template
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.protocol.robots import Directives
from pagedeck_tasks.sources.html.canonicals import leading_away
from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles, refuse_unsettled_addresses
from pagedeck_tasks.sources.html.scan import read_page
from pagedeck_tasks.sources.html.tags import ReadOptions, read_items
from pagedeck_tasks.sources.html.walk import Walk

_MANY_PAGES = 20
_NEARLY_ALL = 0.9


def pages_of(html: HtmlFiles, walks: dict[Tree, Walk]) -> dict[str, Pages]:
    config, media, now = html.config, PageMedia(html, walks), datetime.now(UTC)
    if config.reads_html:
        _refuse_empty_trees(html, walks)
        refuse_unsettled_addresses(html)
    files: dict[str, list[HtmlFile]] = {code: [] for code in config.locales}
    for built in html.files:
        if built.locale:
            files[built.locale.code].append(built)
    public = {built: code for code, each in files.items() for built in each if not built.omit}
    keys, pages = _translation_keys(html, public), {}
    build_time, findings = _build_time(list(public))
    for code, locale in config.locales.items():
        own, by_path = _pages(files[code], keys)
        own.faults = leading_away(html, locale, files[code])
        for built in by_path.values():
            if built.tags.modified not in ("", build_time):
                _add_date(own, built, now)
            if built.tags.media:
                media.add(own, built)
        if config.reads_html and config.reads_content:
            own.template = _template(config, by_path)
            own.digests = own.built_digests = own.template.digests
        _note_duplicates(html, own, by_path.values())
        for built in (b for b in files[code] if b.omit is Omit.DAMAGED and not html.is_excluded(b)):
            problem = f"it is {Omit.DAMAGED.value}, so its page is not listed"
            own.findings.append(Diagnostic(built.file, problem, kind=Kind.CUT_SHORT))
        pages[code] = own
    for own in pages.values():
        own.findings += [*findings, *html.findings, *media.findings.values()]
    selector = config.lastmod == "content" and config.sitemap.content_selector
    if selector and not any(each.digests for each in pages.values()):
        place = f"{config.file}, build.sitemap.contentSelector"
        remedy = "Name the element that holds a page's own text, or remove the setting."
        raise InputError(place, f"{selector!r} matches nothing in any page", remedy)
    return pages


def _refuse_empty_trees(html: HtmlFiles, walks: dict[Tree, Walk]) -> None:
    folders = " or ".join(tree.folder for tree in walks)
    if not any(walk.stat_keys for walk in walks.values()):
        remedy = "Build the site first, correct `build.outDir`, or give a table in `build.routes`."
        raise InputError(folders, "holds no HTML", remedy)
    if not any(built.locale for built in html.files):
        remedy = 'Correct the locales\' `prefix`; the one at the root needs prefix = "".'
        raise InputError(folders, "holds no HTML under any locale's prefix", remedy)


def _template(config: Config, files: dict[str, HtmlFile]) -> Template:
    def read(path: str) -> Items[str]:
        file = files[path].file
        return read_items(read_page(config.root, file), ReadOptions.of(config), file)

    return Template({path: b.tags.items for path, b in files.items() if b.tags.items}, read)


def _pages(files: list[HtmlFile], keys: dict[HtmlFile, str]) -> tuple[Pages, dict[str, HtmlFile]]:
    """Return a locale's pages, and the file of each that is public."""
    # Where two files claim one path, the one that is a page comes last and wins.
    ordered = sorted(files, key=lambda built: not built.omit)
    given = SourceLocations([built.path for built in ordered], [built.file for built in ordered])
    pages, public = Pages({}, [given]), {}
    for path, built in dict(zip(given.paths, ordered, strict=True)).items():
        pages.paths[keys.get(built) or f"!{built.file}"] = path
        if built.omit:
            pages.omissions[path] = Omission(built.omit)
            continue
        public[path], tags = built, built.tags
        if tags.noindex_from:
            pages.valid_until = earliest(pages.valid_until, tags.noindex_from)
        if tags.no_images or tags.no_news:
            pages.directives[path] = Directives("", tags.no_images, tags.no_news)
    return pages, public


def _note_duplicates(html: HtmlFiles, pages: Pages, files: Iterable[HtmlFile]) -> None:
    """Nothing says which of two equal files is the page, so both stay listed."""
    first: dict[int, HtmlFile] = {}
    silent = [each for each in files if not (each.tags.canonical or each.is_document)]
    sizes = Counter(built.tags.checksum for built in silent)
    equal = (built for built in silent if sizes[built.tags.checksum] > 1)
    listed = (built for built in equal if not html.is_excluded(built))
    pairs = [(built, first.setdefault(built.tags.checksum, built)) for built in listed]
    if repeats := [(built, other) for built, other in pairs if other is not built]:
        (built, other), more = repeats[0], few([each.file for each, _ in repeats[1:]])
        problem = f"it has the same bytes as {other.file}, and no canonical"
        problem += f". Other such pages: {more}" if more else ""
        pages.findings.append(Diagnostic("", problem, kind=Kind.DUPLICATE, page=built.path))


def _build_time(files: list[HtmlFile]) -> tuple[str, list[Diagnostic]]:
    """Return the one second that nearly all pages declare, as after a shallow git clone."""
    dates = Counter(built.tags.modified for built in files if built.tags.modified)
    for date, number in dates.most_common(1):
        is_shared = dates.total() >= _MANY_PAGES and number >= _NEARLY_ALL * dates.total()
        if is_shared and re.search(r"\d:\d\d", date):
            first = next(built.file for built in files if built.tags.modified == date)
            problem = f"it is one of {number:,} pages that declare {shown(date)}"
            return date, [Diagnostic(first, problem, kind=Kind.SAME_DATE)]
    return "", []


def _add_date(pages: Pages, built: HtmlFile, now: datetime) -> None:
    try:
        if lastmod := normalize_date(built.tags.modified, now):
            pages.extras[built.path] = Extras(_not_before(lastmod, built.tags.published, now))
    except InvalidValue as bad:
        fault = bad.at("", f"date {shown(built.tags.modified)}")
        pages.omissions[built.path] = Omission(Omit.MISDATED, fault=fault)


def _not_before(lastmod: str, published: str, now: datetime) -> str:
    """A post that is scheduled was last saved before the day on which it appears."""
    with suppress(InvalidValue):
        if published and (date := normalize_date(published, now)) and not date.startswith(lastmod):
            return max(lastmod, date)
    return lastmod


_Group = dict[str, HtmlFile]


def _translation_keys(html: HtmlFiles, pages: dict[HtmlFile, str]) -> dict[HtmlFile, str]:
    """Return a key for each page. `pages` maps each to its locale's code."""
    groups = _by_links(html, pages)
    at_path: dict[str, list[_Group]] = defaultdict(list)
    for page, group in groups.items():
        at_path[page.identity].append(group)
    locales = html.config.locales.values()
    has_prefix_shared = len({each.base_url for each in locales}) < len(locales)
    for page in _likeliest_first(pages) if has_prefix_shared else pages:
        if page not in groups:
            code = pages[page]
            near = at_path[page.identity]
            group = groups[page] = next((each for each in near if code not in each), {})
            if not group:
                near.append(group)
            group[code] = page

    # The key picks the shard, so it is a path that a new translation is unlikely to change.
    keys: dict[HtmlFile, str] = {}
    taken: set[str] = set()
    for page in pages:
        if page not in keys:
            group = groups[page]
            anchor = group.get(html.config.x_default or "") or group[min(group)]
            key = anchor.url if anchor.identity in taken else anchor.identity
            taken.add(key)
            keys.update(dict.fromkeys(group.values(), key))
    return keys


def _likeliest_first(pages: dict[HtmlFile, str]) -> list[HtmlFile]:
    """Order the pages, since a locale that shares its prefix can have two at one path.

    The others mean the one in their own folder, or else the one whose name has its locale's code.
    """
    neighbours = defaultdict(set)
    for page, code in pages.items():
        neighbours[page.identity, dirname(page.file)].add(code)
    return sorted(
        pages, key=lambda p: (-len(neighbours[p.identity, dirname(p.file)]), -len(p.file))
    )


def _by_links(html: HtmlFiles, pages: dict[HtmlFile, str]) -> dict[HtmlFile, _Group]:
    """Group pages that link to each other. A link that would give a locale two pages is ignored."""
    named = dict(_named(html, pages))
    groups: dict[HtmlFile, _Group] = {}
    for page, others in named.items():
        for other in others:
            one, two = groups.get(page), groups.get(other)
            if (one is None or one is not two) and page in named.get(other, ()):
                one, two = one or {pages[page]: page}, two or {pages[other]: other}
                if one.keys().isdisjoint(two):
                    one.update(two)
                    groups.update(dict.fromkeys(one.values(), one))
    return groups


def _named(html: HtmlFiles, pages: Iterable[HtmlFile]) -> Iterator[tuple[HtmlFile, list[HtmlFile]]]:
    """Yield the files that each page's links name. Its versions mostly give the same full URLs."""
    known: dict[str, list[HtmlFile]] = {}
    for page in pages:
        found = known.get(page.tags.hreflangs)
        if found is None:
            found = list(_linked(html, page))
            links = page.tags.alternates
            is_plain = all(href.startswith(("https://", "http://")) for _, href in links)
            if is_plain and len(dict(links)) == len(links):
                known[page.tags.hreflangs] = found
        yield page, found


def _linked(html: HtmlFiles, page: HtmlFile) -> Iterator[HtmlFile]:
    by_tag = defaultdict(list)
    for tag, href in page.tags.alternates:
        other = html.at_url(href) or html.locate(page.resolve(href))
        # An x-default link repeats another link, or leads to the home page, unless it is neutral.
        if other and (tag.lower() != X_DEFAULT or (other.locale and other.locale.is_neutral)):
            by_tag[tag.lower()].append(other)
    # A paginated list may give a tag once for each of its pages, and the same path is meant.
    for others in by_tag.values():
        yield from [each for each in others if each.identity == page.identity] or others


_IMAGE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg|bmp)$", re.IGNORECASE)


class PageMedia:
    """Resolves pages' media, and leaves out an image on the site's own host that has no file."""

    def __init__(self, html: HtmlFiles, walks: dict[Tree, Walk]) -> None:
        self._html, self._walks, self._is_missing = html, walks, cache(self._has_no_file)
        self._dynamic = PagePatterns(html.config, html.config.dynamic)
        self._names = {
            tree: {tree.folded(name) for name in walk.others if _IMAGE.search(name)}
            for tree, walk in walks.items()
        }
        self.findings: dict[Tree, Diagnostic] = {}
        """A tree without any image gets them from elsewhere, so its pages keep theirs."""

    def add(self, pages: Pages, built: HtmlFile) -> None:
        def is_page(url: str) -> bool:
            return self._html.locate(normalize_url(url)) is built

        hrefs, videos, *article = json.loads(built.tags.media)
        base, images, report = built.base, [], partial(pages.note_left_out, built.path)
        for url in images_of(_with_origin(hrefs, base), base, report).splitlines():
            if self._is_missing(url):
                report(f"image {url} has no file")
            else:
                images.append(url)
        date, videos = pages.lastmod(built.path), videos_of(videos, base, is_page, report)
        if any(extras := Extras(date, "\n".join(images), videos, *article)):
            pages.extras[built.path] = extras

    def _has_no_file(self, url: str) -> bool:
        address = exact_url(url.partition("?")[0]) or ""
        tree = self._html.config.tree_at(address)
        if tree is None or not _IMAGE.search(name := tree.name_at(address)):
            return False
        unseen = *SERVICE_PATHS, *self._walks[tree].unseen
        if tree.folded(name) in self._names[tree] or name.startswith(unseen):
            return False
        path, host = address.removeprefix(tree.base_url), self._html.hosts.get(tree)
        if (host is not None and host.has_rule_for(path)) or self._dynamic.matches(None, path):
            return False
        if not self._names[tree] and tree not in self.findings:
            problem = f"it holds no images at all, not even {url}"
            remedy = "They stay listed. Nothing is wrong if the images are deployed separately."
            self.findings[tree] = Diagnostic(tree.folder, problem, remedy, Kind.ITEM_LEFT_OUT)
        return bool(self._names[tree])


def _with_origin(hrefs: list[str], base: str) -> list[str]:
    """Make plain root-relative links absolute, which is much quicker than resolving each."""
    origin = origin_in(base)
    urls = [origin + href if href[:1] == "/" and "//" not in href else href for href in hrefs]
    is_plain = are_exact(urls) and not any(url.endswith(";") for url in urls)
    return urls if is_plain and max(map(len, urls), default=0) <= limits.URL_LENGTH else hrefs
