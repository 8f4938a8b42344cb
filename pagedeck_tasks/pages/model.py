"""Defines `Pages`, which every source yields, the reasons to leave one out, and a page's links."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from pagedeck_tasks.base.dates import earliest
from pagedeck_tasks.base.diagnostics import SHOWN, Diagnostic, counting
from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.urls import file_name_of, names_serving
from pagedeck_tasks.config.model import Config, Locale, file_in
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.protocol.robots import Directives

if TYPE_CHECKING:
    from pagedeck_tasks.pages.rules import HostRules
    from pagedeck_tasks.pages.template import Template


class Omit(Enum):
    """The reasons to leave a page out. Each value ends the sentence "It is ..."."""

    NOINDEX = "marked noindex"
    EXCLUDED = "excluded by build.exclude"
    DISALLOWED = "disallowed by build.robots"
    NOT_FOUND = "a not-found page"
    ARM = "an experiment arm"
    REDIRECT = "a redirect source"
    REFRESH = "a redirect by meta refresh"
    COPY = "a copy whose canonical names another page"
    BAD_CANONICAL = "left out by a canonical that is probably wrong"
    ALIAS = "reached through a link to a folder, with no canonical that names it"
    TWIN = "a second file for one URL"
    VERIFICATION = "a search engine's verification file"
    ERROR_PAGE = "an error page"
    UNKNOWN_LOCALE = "in a language that the config does not declare"
    DAMAGED = "a file in gzip that is cut short or damaged"
    NOT_HTML = "a file that is not HTML"
    SITEMAP_ROUTE = "a placeholder at the address of a sitemap"
    SHELL = "the empty shell of an application"
    FRAGMENT = "a fragment of a page"
    TEMPLATE = "a template that was not rendered"
    BLANK = "a file with neither title nor text"
    SCRIPT_REDIRECT = "an empty page whose script only redirects"
    HOST_REDIRECT = "redirected by the host"
    HOST_NOINDEX = "served with a noindex header"
    MISDATED = "dated wrongly"
    UNUSABLE = "at an unusable address"


class Omission(NamedTuple):
    kind: Omit
    original_locale: str = ""
    """A fallback copy is left out with its original, which is in this locale."""
    place: str = ""
    """The location of the host's rule that leaves the page out."""
    fault: Diagnostic | None = None
    """Fails the locale, unless the config leaves the page out anyway. Its `place` is not set."""

    def __str__(self) -> str:
        if self.original_locale:
            return f"a fallback copy of a page that is {self.kind.value} in {self.original_locale}"
        return f"{self.kind.value} ({self.place})" if self.place else self.kind.value


class Extras(NamedTuple):
    """The optional elements of a page's entry, which `plan.xml.optional` renders."""

    lastmod: str = ""
    images: str = ""
    """One URL on each line."""
    videos: str = ""
    """JSON with, for each video, a list of its elements' names and texts."""
    published: str = ""
    """A page with this and a `title` is a news article, which has an entry of its own."""
    title: str = ""

    def over(self, other: "Extras") -> "Extras":
        return Extras._make(own or theirs for own, theirs in zip(self, other, strict=True))


NO_EXTRAS = Extras()


class SourceLocations(NamedTuple):
    """Where pages came from, as two columns: paths, and their table rows or files."""

    paths: Sequence[str]
    places: Sequence[int] | Sequence[str]
    table: str = ""
    """The text before a row's number, as in "routes.csv, line". It is empty for files."""


@dataclass
class Pages:
    """One locale's pages. Every mapping except `paths` is sparse, and is keyed by path."""

    paths: dict[str, str]
    """Each key maps to a path. Pages that share a key are translations of each other."""
    given: Sequence[SourceLocations] = ()
    omissions: dict[str, Omission] = field(default_factory=dict)
    extras: dict[str, Extras] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    """A digest is any text that changes when the page's content does."""
    fallback_from: dict[str, str] = field(default_factory=dict)
    """A fallback copy maps to the locale that it comes from."""
    faults: list[Diagnostic] = field(default_factory=list)
    host: "HostRules | None" = None
    """The host applies these to every URL of the locale, a fallback copy's too."""
    valid_until: str = ""
    """The time at which a page changes even if no input does, as when it expires."""
    findings: list[Diagnostic] = field(default_factory=list)
    """Findings for `check`, such as an image that is left out. `page` is a path or empty."""
    old_news: set[str] = field(default_factory=set)
    """The articles that are too old for the news sitemap."""
    directives: dict[str, Directives] = field(default_factory=dict)
    """The robots tags that keep a page's images or its article out."""
    built_digests: dict[str, str] = field(default_factory=dict)
    """Those of `digests` that come from built pages, and not from rows."""
    template: "Template | None" = None
    """What the built pages have in common. Their digests come from it."""

    def merged(self, other: "Pages") -> "Pages":
        """Return the pages of both. Where both have a path, the values of `other` win."""
        theirs = set(other.paths.values())
        return Pages(
            {key: path for key, path in self.paths.items() if path not in theirs} | other.paths,
            [*self.given, *other.given],
            self.omissions | other.omissions,
            self.extras | other.extras,
            self.digests | other.digests,
            self.fallback_from | other.fallback_from,
            self.faults + other.faults,
            other.host or self.host,
            earliest(self.valid_until, other.valid_until),
            self.findings + other.findings,
            self.old_news | other.old_news,
            self.directives | other.directives,
            self.built_digests | other.built_digests,
            other.template or self.template,
        )

    def only(self, paths: dict[str, str]) -> "Pages":
        """Return what the entries of some listed pages need."""
        names = "extras", "digests", "built_digests", "fallback_from"
        whole: dict[str, Any] = {name: getattr(self, name) for name in names}
        for name, each in whole.items():
            whole[name] = each and {path: each[path] for path in paths.values() if path in each}
        return Pages(paths, **whole)

    def without_date_faults(self) -> "Pages":
        kept = {p: each for p, each in self.omissions.items() if each.kind is not Omit.MISDATED}
        return replace(self, omissions=kept)

    def lastmod(self, path: str) -> str:
        return self.extras.get(path, NO_EXTRAS).lastmod

    def place(self, path: str) -> str:
        return self.located(Diagnostic("", ""), path).place

    def located(self, fault: Diagnostic, path: str) -> Diagnostic:
        table, at = self._places.get(path) or self._places["" if path == "/" else "/"]
        return fault._replace(place=f"{table} {at}", row=at) if table else fault._replace(place=at)

    def note_left_out(self, path: str, problem: str) -> None:
        """Record why an image, a video or an article of a page is left out."""
        self.findings.append(Diagnostic("", problem, kind=Kind.ITEM_LEFT_OUT, page=path))

    def faults_at(self, paths: Iterable[str]) -> list[Diagnostic]:
        """Return the faults of these omitted pages. Past the first few, they are only counted."""
        found = [(path, fault) for path in paths if (fault := self.omissions[path].fault)]
        faults = [self.located(fault, path) for path, fault in found[:SHOWN]]
        return counting(faults, len(found))

    def find(self, locale: Locale, path: str) -> str:
        """Return the path of the page that answers at `path`, since a file has many addresses."""
        path = locale.local(path)
        if self._by_file and "?" not in path and path not in self._places:
            by_file = self._by_lower_file if locale.lower_case else self._by_file
            for name in names_serving(file_name_of(locale.prefix + path)[1:]):
                file = file_in(locale.folder, name)
                if (found := by_file.get(file.lower() if locale.lower_case else file)) is not None:
                    return found
        return path

    @cached_property
    def keys(self) -> dict[str, str]:
        """Each path's key."""
        return {path: key for key, path in self.paths.items()}

    @cached_property
    def _places(self) -> dict[str, tuple[str, Any]]:
        return {
            path: (each.table, place)
            for each in self.given
            for path, place in zip(each.paths, each.places, strict=True)
        }

    @cached_property
    def _by_file(self) -> dict[object, str]:
        files = (each for each in self.given if not each.table)
        return {file: p for each in files for p, file in zip(each.paths, each.places, strict=True)}

    @cached_property
    def _by_lower_file(self) -> dict[object, str]:
        return {str(file).lower(): path for file, path in self._by_file.items()}


Listings = dict[str, Pages]
"""In a locale's listing, `paths` has the listed pages alone, and `omissions` has all the others."""


_T = TypeVar("_T")


def merge_sources(
    config: Config, built: dict[str, Pages], rows: dict[str, Pages]
) -> dict[str, Pages]:
    defaults = {
        c: {k for k, path in own.paths.items() if k == (path or "/")} for c, own in rows.items()
    }
    rows = {code: _at_built_addresses(config, code, built[code], own) for code, own in rows.items()}
    named = {
        code: {path: key for key, path in own.paths.items() if key not in defaults[code]}
        for code, own in rows.items()
    }
    # Pages that either source pairs stay paired, so a key of one source can become the other's.
    of_built: dict[str, str] = {}
    of_rows: dict[str, str] = {}
    for code, own in rows.items():
        built_keys = built[code].keys
        for key, path in sorted(own.paths.items()):
            if path in built_keys and path in named[code]:
                of_built.setdefault(built_keys[path], key)
            elif path in built_keys:
                of_rows.setdefault(key, built_keys[path])

    def final(key: str) -> str:
        key = of_rows.get(key, key)
        return of_built.get(key, key)

    merged = {}
    for code, own in rows.items():
        keys = {path: final(key) for key, path in (*own.paths.items(), *built[code].paths.items())}
        keys |= {path: final(key) if key in of_rows else key for path, key in named[code].items()}
        paths: dict[str, str] = {}
        # A locale has one page under a key. A row that names the key has the first claim to it.
        for path in sorted(keys, key=lambda path: (path not in named[code], path)):
            paths[keys[path] if keys[path] not in paths else f"!{code}{path}"] = path
        merged[code] = replace(_with_both(built[code], own), paths=paths)
    return merged


def _at_built_addresses(config: Config, code: str, built: Pages, rows: Pages) -> Pages:
    """A row for `/about` is the page `/about/`, if that is the file which answers there."""
    locale = config.locales[code]
    found = {path: built.find(locale, path) for path in rows.paths.values()}

    def moved(by_path: Mapping[str, _T]) -> dict[str, _T]:
        return {found[path]: each for path, each in by_path.items()}

    return replace(
        rows,
        paths={key: found[path] for key, path in rows.paths.items()},
        given=[each._replace(paths=[found.get(p, p) for p in each.paths]) for each in rows.given],
        omissions=moved({path: each for path, each in rows.omissions.items() if path in found}),
        extras=moved(rows.extras),
        digests=moved(rows.digests),
        findings=[each._replace(page=found[each.page]) for each in rows.findings],
    )


def _with_both(built: Pages, rows: Pages) -> Pages:
    """Whatever keeps a page out wins. A row's date wins, even over one that cannot be read."""
    both = built.merged(rows)
    both.built_digests = {p: d for p, d in built.digests.items() if p not in rows.digests}
    for path in built.extras.keys() & rows.extras.keys():
        both.extras[path] = rows.extras[path].over(built.extras[path])
    for path, omission in built.omissions.items():
        if omission.kind is not Omit.MISDATED:
            both.omissions[path] = omission
        elif rows.lastmod(path) and path not in rows.omissions:
            del both.omissions[path]
    return both


class Linking(NamedTuple):
    """Which links a page gets, given the locales that have a version of it."""

    tags: list[tuple[str, str]]
    """Each tag and its locale, in the order of the links."""
    defaults: list[str]
    """The first of these locales that has a version is the x-default."""

    @classmethod
    def of(cls, config: Config, codes: Collection[str]) -> "Linking":
        locales = [config.locales[code] for code in codes]
        tags = [(tag, each.code) for each in locales if not each.is_neutral for tag in each.tags]
        neutral = [each.code for each in locales if each.is_neutral]
        return cls(sorted(tags), [*neutral, *filter(None, [config.x_default])])

    def targets(self, codes: Collection[str]) -> list[tuple[str, str]]:
        """Return the tag and locale of each link."""
        if len(codes) < 2:
            return []
        default = [(X_DEFAULT, code) for code in self.defaults if code in codes]
        return [each for each in self.tags if each[1] in codes] + default[:1]


class Links(NamedTuple):
    """The tags for a page's `<head>`. A page that is left out has no canonical."""

    canonical: str | None
    alternates: list[tuple[str, str]]
    noindex: bool = False

    def html(self) -> str:
        """Return the tags, escaped and one to a line."""
        from html import escape

        tags = ['<meta name="robots" content="noindex"/>'] if self.noindex else []
        if self.canonical:
            tags.append(f'<link rel="canonical" href="{escape(self.canonical)}"/>')
        for tag, url in self.alternates:
            tags.append(f'<link rel="alternate" hreflang="{escape(tag)}" href="{escape(url)}"/>')
        return "\n".join(tags)


def links_of(config: Config, code: str, versions: Mapping[str, str]) -> Links:
    urls = {each: config.locales[each].url(path) for each, path in versions.items()}
    targets = Linking.of(config, urls).targets(urls)
    return Links(urls[code], [(tag, urls[each]) for tag, each in targets])
