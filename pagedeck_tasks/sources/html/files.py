"""Decides each built file's locale and URL, and whether it is a page at all."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, count
from pagedeck_tasks.base.languages import (
    X_DEFAULT,
    is_of_country,
    is_tag,
    language_of,
    normalize_tag,
)
from pagedeck_tasks.base.urls import (
    INDEX_FILES,
    bare_host,
    in_lower_case,
    looks_alike,
    names_serving,
    normalize_path,
    origin_in,
    path_of_file,
    resolve,
    stem,
)
from pagedeck_tasks.config.hosts import Spelling
from pagedeck_tasks.config.model import Config, Locale, Tree, fold
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.pages.patterns import PagePatterns, Prefixes
from pagedeck_tasks.pages.rules import Exclusions, HostRules
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.sources.html.canonicals import implausible_canonicals
from pagedeck_tasks.sources.html.nonpages import mark_non_pages, special_kind
from pagedeck_tasks.sources.html.scan import hrefs_in, parse_page
from pagedeck_tasks.sources.html.tags import PageTags


@dataclass(eq=False, slots=True)
class HtmlFile:
    file: str
    tree: Tree
    locale: Locale | None
    tags: PageTags
    address: str
    """The file's name gives this URL, against which its links are resolved."""
    identity: str
    """By this path it is paired with its translations."""
    path: str
    """Its URL is this after its locale's base URL, or after its tree's if it has no locale."""
    omit: Omit | None = None
    is_document: bool = False

    @property
    def url(self) -> str:
        return (self.locale or self.tree).base_url + self.path

    @property
    def base(self) -> str:
        return (self.tags.base and resolve(self.tags.base, self.address)) or self.address

    @property
    def redirect(self) -> str | None:
        return self.resolve(self.tags.refresh) if self.omit is Omit.REFRESH else None

    @property
    def name(self) -> str:
        """The file's name within its tree."""
        return self.file.removeprefix(self.tree.file(""))

    def resolve(self, href: str) -> str | None:
        return resolve(href, self.base)

    def target(self, href: str) -> str:
        """Return the URL of a link without its query, or nothing if the link is not usable."""
        return (self.resolve(href) or "").partition("?")[0]


class _Languages:
    """The `lang` of a tree's pages. Many templates give every page the same."""

    def __init__(self, locales: list[Locale], files: dict[str, PageTags | None]) -> None:
        self._locales, self._files = tuple(locales), files
        self.declared = set(map(language_of, {tags.lang for tags in files.values() if tags}))

    def is_fixed(self, name: str, tags: PageTags) -> bool:
        """Check whether a file that differs only by a locale's code has the same `lang`."""
        return self._versions[self._mark(name, tags)] > 1

    @cached_property
    def _versions(self) -> Counter[tuple[str, str]]:
        return Counter(self._mark(name, tags) for name, tags in self._files.items() if tags)

    def _mark(self, name: str, tags: PageTags) -> tuple[str, str]:
        return _without_code(address_of(name), *self._locales), tags.lang


def _place(
    config: Config, tree: Tree, prefixes: Prefixes, name: str, tags: PageTags, languages: _Languages
) -> HtmlFile:
    """Give a file its locale and path."""
    address = in_lower_case(address_of(name)) if tree.lower_case else address_of(name)
    built = HtmlFile(tree.file(name), tree, None, tags, tree.base_url + address, address, address)
    if sharing := prefixes.at(address):
        locale = built.locale = _choose(built, sharing, languages) if sharing[1:] else sharing[0]
        built.path = address.removeprefix(locale.prefix)
        if built.path == ".html":
            # A file such as `de.html` is the home page of `/de`.
            built.identity, built.path = "/", locale.home if config.trailing_slash else built.path
            return built
        built.identity = _without_code(built.path, locale) if sharing[1:] else built.path
    if config.trailing_slash == "never":
        path = normalize_path(built.path, "never")
        built.path = built.locale.local(path) if built.locale else path
    return built


def _choose(built: HtmlFile, sharing: list[Locale], languages: _Languages) -> Locale:
    """Of locales that share a prefix, go by the page's own link, its `lang`, then its path."""
    tags, address = built.tags, stem(built.address)
    own = {fold(tag) for tag, href in tags.alternates if stem(built.resolve(href) or "") == address}
    # The default version links to itself as x-default too, without being the neutral page.
    for named in (own - {X_DEFAULT}, own):
        if found := [each for each in sharing if named.intersection(map(fold, each.tags))]:
            return found[0]
    lang = fold(tags.lang)
    exact = [each for each in sharing if lang in _names(each)]
    related = [
        each for each in sharing if lang and language_of(lang) in map(language_of, each.tags)
    ]
    # Where a template has a fixed `lang`, only their paths mark the pages of the other locales.
    unnamed = [each for each in sharing if language_of(each.tags[0]) not in languages.declared]
    by_path = sharing if languages.is_fixed(built.name, tags) else unnamed
    sharing = (exact or related or sharing) + by_path
    path = built.path.removeprefix(sharing[0].prefix)
    return min(sharing, key=lambda each: len(_without_code(path, each)))


def _without_code(path: str, *locales: Locale) -> str:
    """Take a locale's code out of a path, where it is a folder or stands before the ending."""
    for pattern in _code_patterns(*locales):
        plain, found = pattern.subn("", path, count=1)
        if found:
            return re.sub(r"/index\.html?$", "/", plain or "/")
    return path


@cache
def _names(locale: Locale) -> list[str]:
    return sorted({fold(name) for name in (locale.code, *locale.tags)}, key=len, reverse=True)


@cache
def _code_patterns(*locales: Locale) -> list[re.Pattern[str]]:
    code = "|".join(name.replace("-", "[-_]") for each in locales for name in _names(each))
    forms = rf"/(?:{code})(?=/)", rf"[._-](?:{code})(?=\.\w+$|/$)", rf"^/(?:{code})\.html$"
    return [re.compile(form, re.IGNORECASE) for form in forms]


_NO_TAGS = PageTags()


class HtmlFiles:
    def __init__(
        self,
        config: Config,
        tags: dict[Tree, dict[str, PageTags | None]],
        aliases: list[str],
        hosts: dict[Tree, HostRules],
    ) -> None:
        """`tags` are by the files' names in their trees. A file that is not HTML has None."""
        self.config = config
        self.aliases = tuple(aliases)
        self.hosts = hosts
        self.documents = PagePatterns(config, config.documents)
        self.exclusions = Exclusions(config)
        self._trees = {tree.origin: tree for tree in tags}
        self._by_name = {tree: dict(self._placed(tree, each)) for tree, each in tags.items()}
        self.files = [built for each in self._by_name.values() for built in each.values()]
        self._by_url: dict[str, HtmlFile] = {}
        for built in self.files:
            built.omit = self._classify(built)
            if built.tree in hosts and not built.is_document:
                _respell(built, hosts[built.tree].spelling)
        mark_non_pages(self.files)
        self.findings: list[Diagnostic] = []
        if config.reads_html and Kind.UNKNOWN_LOCALE not in config.gate.ignore:
            for finding, files in _unknown_locales(self):
                self.findings.append(finding)
                for built in files:
                    built.omit = built.omit or Omit.UNKNOWN_LOCALE
        # Of files that claim one URL, a folder's index is the one that servers give.
        for built in sorted(self.files, key=lambda b: not f"/{b.file}".endswith("/index.html")):
            if not built.omit and self._by_url.setdefault(built.url, built) is not built:
                built.omit = Omit.TWIN
        if config.reads_html:
            for finding, files in implausible_canonicals(self):
                self.findings.append(finding)
                for built in files:
                    built.omit = Omit.BAD_CANONICAL

    def at_url(self, url: str) -> HtmlFile | None:
        return self._by_url.get(url)

    def locate(self, url: str | None) -> HtmlFile | None:
        """Return the file that serves a normalized URL."""
        return (self.at_url(url) or next(self._serving(url), None)) if url else None

    def linked(self, source: HtmlFile, href: str) -> HtmlFile | None:
        """Return the file that a link means, even with a query, or another spelling of the host."""
        url = source.target(href)
        if bare_host(url) == bare_host(source.tree.origin):
            url = source.tree.origin + url.removeprefix(origin_in(url))
        return self.locate(url)

    def leads_back(self, built: HtmlFile, href: str) -> bool:
        """Check whether a file's link is one of the addresses at which that file is served."""
        return bool(href) and built in self._serving(built.resolve(href) or "")

    def is_excluded(self, built: HtmlFile) -> bool:
        """Check whether the config leaves a file out, whatever it holds."""
        return self.exclusions.omission(built.locale, built.path) is not None

    def _placed(
        self, tree: Tree, files: dict[str, PageTags | None]
    ) -> Iterator[tuple[str, HtmlFile]]:
        locales = self.config.locales_of(tree)
        prefixes, languages = Prefixes(locales), _Languages(locales, files)
        for name in sorted(files):
            built = _place(self.config, tree, prefixes, name, files[name] or _NO_TAGS, languages)
            built.is_document = files[name] is None
            code = built.locale and built.locale.code
            if not built.is_document or self.documents.matches(code, built.path):
                yield tree.folded(name), built

    def _serving(self, url: str) -> Iterator[HtmlFile]:
        tree = self._trees.get("/".join(url.split("/", 3)[:3]))
        url = in_lower_case(url) if tree and tree.lower_case else url
        if tree and tree.holds(url) and "?" not in url:
            name, files = tree.folded(tree.name_at(url)), self._by_name[tree]
            found = [files[each] for each in names_serving(name) if each in files]
            # `a.html` answers at `/a/` only where there is no `a/index.html`.
            beside = files.get(f"{name[:-1]}.html") if name.endswith("/") else None
            yield from [each for each in found if each is not beside] or found

    def _classify(self, built: HtmlFile) -> Omit | None:
        """Return why a file is not a page, or else move it to its canonical's spelling."""
        tags = built.tags
        if reason := special_kind(self, built):
            return reason
        if tags.refresh and not self.leads_back(built, tags.refresh):
            return Omit.REFRESH
        if tags.no_page not in ("", Omit.SHELL.name) and not tags.noindex:
            return Omit[tags.no_page]
        if tags.noindex:
            return Omit.NOINDEX
        if not tags.canonical and built.file.startswith(self.aliases):
            return Omit.ALIAS
        if self.config.clean_urls and not built.is_document:
            _clean(self.config, built)
        canonical = tags.canonical not in ("", built.url) and built.resolve(tags.canonical)
        if canonical and canonical != built.url:
            if built not in self._serving(canonical):
                # `check` reports a canonical that only looks like the page's address.
                is_lookalike = looks_alike(canonical, built.url) and not self.locate(canonical)
                return None if is_lookalike else Omit.COPY
            base_url = built.url.removesuffix(built.path)
            if canonical.startswith(base_url):
                built.path = canonical.removeprefix(base_url)
            if not canonical.endswith(".html"):
                _pair_as_folder(built)
        return None


def address_of(name: str) -> str:
    """Return the URL path of a file within its tree, such as `/about/` for `about/index.html`."""
    folder, slash, last = name.rpartition("/")
    return path_of_file(f"/{folder}{slash}" if last in INDEX_FILES else f"/{name}")


def _clean(config: Config, built: HtmlFile) -> None:
    if built.path.endswith(".html"):
        built.path = built.path.removesuffix(".html")
        if config.trailing_slash == "always":
            built.path += "/"
        _pair_as_folder(built)


def _respell(built: HtmlFile, spelling: Spelling) -> None:
    """List the address that the host serves, even against a canonical, which `check` then shows."""
    start = built.locale.prefix if built.locale else ""
    address = spelling.of(start + built.path, path_of_file(f"/{built.name}"))
    built.path = address.removeprefix(start)
    if not address.endswith(".html"):
        _pair_as_folder(built)


def _pair_as_folder(built: HtmlFile) -> None:
    """Once `a.html` has lost its ending, it is the same page as another locale's `a/index.html`."""
    if built.identity.endswith(".html"):
        built.identity = f"{built.identity.removesuffix('.html')}/"


_CODE = r"[A-Za-z]{2,3}(?:[-_][A-Za-z]{2,4})?"


def _unknown_locales(html: HtmlFiles) -> Iterator[tuple[Diagnostic, list[HtmlFile]]]:
    """Yield a finding for each such language, with all the files that bear its code.

    The code must stand where the declared ones do, and most of those pages must say that they are
    in that language: `/it/` in English is about IT.
    """
    config, files = html.config, html.files
    declared = {name for each in config.locales.values() for name in _names(each)}
    languages = {built.tags.lang for built in files}
    foreign = {lang for lang in languages if lang and fold(lang) not in declared}
    if not foreign:
        return
    patterns = {tree: _code_pattern(config, tree) for tree in config.trees}
    groups: dict[tuple[Tree, str, str], list[HtmlFile]] = defaultdict(list)
    for built in files:
        for found in patterns[built.tree].finditer(built.address, len(built.tree.base_url)):
            is_prefix = built.locale and built.locale.prefix == f"{found['parent']}/{found['code']}"
            if fold(found["code"]) not in declared and not is_prefix:
                groups[built.tree, found["parent"] or "", found["code"]].append(built)
    for (tree, parent, code), own in groups.items():
        pages = [each for each in own if each.omit in (None, Omit.COPY) and not each.is_document]
        langs = Counter(each.tags.lang for each in pages)
        lang, number = next(iter(langs.most_common(1)), ("", 0))
        if lang in foreign and number * 2 > len(pages) and _is_new(config, code, lang):
            wanted = [p for p in pages if not (p.omit or html.is_excluded(p))]
            if wanted:
                wanted.sort(key=lambda each: (each.tags.lang != lang, "404" in each.path))
                yield _finding(config, tree, parent, code, lang, wanted), own


def _code_pattern(config: Config, tree: Tree) -> re.Pattern[str]:
    prefixes = [config.locales[code].prefix for code in tree.codes]
    if len(set(prefixes)) < len(prefixes):
        return re.compile(rf"(?P<parent>)[/._-](?P<code>{_CODE})(?=/|\.html?$)")
    parents = {prefix.rpartition("/")[0] for prefix in prefixes}
    start = "|".join(map(re.escape, sorted(parents)))
    return re.compile(
        rf"(?<={re.escape(tree.base_url)})(?P<parent>{start})/(?P<code>{_CODE})(?=/|\.html$)"
    )


def _is_new(config: Config, code: str, lang: str) -> bool:
    """`/en/` with `en-US` adds nothing to a site in English, but `/en-gb/` with `en-GB` does."""
    languages = {language_of(tag) for each in config.locales.values() for tag in each.tags}
    tag = normalize_tag(lang)
    # `is_tag` loads a library, so it comes after the cheap conditions.
    if language_of(lang) == language_of(code):
        is_variant = fold(code) == fold(lang) and language_of(code) != fold(code)
        return (is_variant or language_of(code) not in languages) and is_tag(tag)
    # A country may stand for its language, as `/jp/` does for `ja` and `/br/` for `pt-BR`.
    if tag.endswith(f"-{code.upper()}"):
        return is_tag(tag)
    return language_of(lang) not in languages and is_tag(tag) and is_of_country(tag, code)


def _finding(
    config: Config, tree: Tree, parent: str, code: str, lang: str, pages: list[HtmlFile]
) -> Diagnostic:
    tag, lines = normalize_tag(lang), [f"[locales.{code}]"]
    siblings = [config.locales[each] for each in tree.codes]
    is_shared = len({each.prefix for each in siblings}) < len(siblings)
    if is_shared or parent:
        prefix = pages[0].locale.prefix if is_shared and pages[0].locale else f"{parent}/{code}"
        lines.append(f'prefix = "{prefix}"')
    if tag != normalize_tag(code):
        lines.append(f'hreflang = "{tag}"')
    if tree.folder != config.out_dir:
        lines += [f'domain = "{tree.host}"', f'dir = "{tree.folder}"']
    remedy = [f"Add these lines to {config.file}, or put those pages in `build.exclude`:", *lines]
    if len(siblings) == 1 and not siblings[0].prefix:
        remedy.append(f'Also make sure that [locales.{siblings[0].code}] has prefix = "".')
    problem = (
        f'it is among pages that say lang="{tag}"; left out for that: {count(len(pages), "page")}'
    )
    return Diagnostic(pages[0].file, problem, "\n".join(remedy), Kind.UNKNOWN_LOCALE)


def anchors_of(root: str, file: str) -> list[str]:
    return hrefs_in(parse_page(root, file))


def links_without_ending(html: HtmlFiles) -> list[tuple[HtmlFile, str]]:
    """Return the home pages' links to unsettled `.html` files, if most of them drop the ending."""
    unsettled = {
        built
        for built in html.files
        if built.path.endswith(".html") and not (built.omit or built.tags.canonical)
    }
    links = list(_home_links(html, unsettled)) if unsettled else []
    bare = [(home, url) for home, url in links if not url.endswith(".html")]
    return bare if len(bare) * 2 > len(links) else []


def refuse_unsettled_addresses(html: HtmlFiles) -> None:
    if html.config.clean_urls is None and (bare := links_without_ending(html)):
        home, url = bare[0]
        problem = f"is not set, and {home.file} links to {url}, whose file ends in .html"
        remedy = "Set cleanUrls = true to list such pages without the ending, or false to keep it."
        raise InputError(f"{html.config.file}, build.cleanUrls", problem, remedy)


def _home_links(html: HtmlFiles, targets: set[HtmlFile]) -> Iterator[tuple[HtmlFile, str]]:
    for home in (built for built in html.files if built.identity == "/" and not built.is_document):
        for href in anchors_of(html.config.root, home.file):
            url = home.target(href)
            if not href.startswith("#") and html.locate(url) in targets:
                yield home, url
