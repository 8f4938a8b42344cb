"""Every source yields its pages in this one form, which is plain data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pagedeck_tasks.base.faults import SHOWN, Fault
from pagedeck_tasks.base.paths import file_name_of, names_serving
from pagedeck_tasks.config.model import Locale, file_in

if TYPE_CHECKING:
    from pagedeck_tasks.model.hosting import HostRules


class Omit(Enum):
    """These are the reasons to leave a page out. Each value ends the sentence "It is ..."."""

    NOINDEX = "marked noindex"
    EXCLUDED = "excluded by build.exclude"
    DISALLOWED = "disallowed by build.robots"
    NOT_FOUND = "a not-found page"
    ARM = "an experiment arm"
    REDIRECT = "a redirect source"
    REFRESH = "a redirect by meta refresh"
    COPY = "a copy whose canonical names another page"
    ALIAS = "reached through a link to a folder, with no canonical that names it"
    TWIN = "a second file for one URL"
    VERIFICATION = "a search engine's verification file"
    ERROR_PAGE = "the page for server errors"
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
    lender: str = ""
    """A fallback copy is left out with its original, which is in this locale."""
    place: str = ""
    """This is the line of the host's rule that leaves the page out."""
    objection: tuple[str, str] | None = None
    """This problem and remedy fail the locale, unless the config leaves the page out anyway."""

    def __str__(self) -> str:
        if self.lender:
            return f"a fallback copy of a page that is {self.kind.value} in {self.lender}"
        return f"{self.kind.value} ({self.place})" if self.place else self.kind.value


class Extras(NamedTuple):
    """These are the optional elements of a page's entry, which `plan.xml.optional` renders."""

    lastmod: str = ""
    images: str = ""
    """Each line has a URL."""
    videos: str = ""
    """This is JSON: for each video, a list of its elements' names and texts."""
    published: str = ""
    """A page with this and a `title` is a news article, which has an entry of its own."""
    title: str = ""

    def over(self, other: "Extras") -> "Extras":
        return Extras._make(own or theirs for own, theirs in zip(self, other, strict=True))


class Given(NamedTuple):
    """Two columns say where some pages were given: in which rows of a table, or in which files."""

    paths: Sequence[str]
    places: Sequence[int] | Sequence[str]
    table: str = ""
    """These words go before a row's number, as in "routes.csv, line". Files have none."""


@dataclass
class Pages:
    """These are one locale's pages. All but `paths` is sparse, and is looked up by path."""

    paths: dict[str, str]
    """Each key maps to a path. Pages that share a key are translations of each other."""
    given: Sequence[Given] = ()
    omissions: dict[str, Omission] = field(default_factory=dict)
    extras: dict[str, Extras] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)
    """A digest is any text that changes when the page's content does."""
    lenders: dict[str, str] = field(default_factory=dict)
    """A fallback copy maps to the locale that it comes from."""
    faults: list[Fault] = field(default_factory=list)
    host: "HostRules | None" = None
    """The host applies these to every URL of the locale, a fallback copy's too."""
    valid_until: str = ""
    """At this time a page changes though no input does, as when it expires."""
    flaws: list[tuple[str, str]] = field(default_factory=list)
    """Each is a path, and why one of its images, videos or articles is left out."""
    old_news: set[str] = field(default_factory=set)
    """These articles are too old for the news sitemap."""

    def merged(self, other: "Pages") -> "Pages":
        """Return the pages of both. Where both have a path, what `other` says of it wins."""
        theirs = set(other.paths.values())
        return Pages(
            {key: path for key, path in self.paths.items() if path not in theirs} | other.paths,
            [*self.given, *other.given],
            self.omissions | other.omissions,
            self.extras | other.extras,
            self.digests | other.digests,
            self.lenders | other.lenders,
            self.faults + other.faults,
            other.host or self.host,
            min(filter(None, [self.valid_until, other.valid_until]), default=""),
            self.flaws + other.flaws,
            self.old_news | other.old_news,
        )

    def place(self, path: str) -> str:
        table, place = self._places.get(path) or self._places["" if path == "/" else "/"]
        return f"{table} {place}" if table else str(place)

    def objections(self, paths: Iterable[str]) -> list[Fault]:
        """Return the faults of these omitted pages. Past the first few, they are only counted."""
        found = [(path, each) for path in paths if (each := self.omissions[path].objection)]
        faults = [Fault(self.place(path), *objection) for path, objection in found[:SHOWN]]
        if len(found) > SHOWN:
            faults[-1] = faults[-1]._replace(more=len(found) - SHOWN)
        return faults

    def find(self, locale: Locale, path: str) -> str:
        """Return the path of the page that answers at `path`, since a file has many addresses."""
        path = locale.local(path)
        if self._by_file and "?" not in path and path not in self._places:
            for name in names_serving(file_name_of(locale.prefix + path)[1:]):
                if (found := self._by_file.get(file_in(locale.folder, name))) is not None:
                    return found
        return path

    @cached_property
    def _places(self) -> dict[str, tuple[str, object]]:
        return {
            path: (each.table, place)
            for each in self.given
            for path, place in zip(each.paths, each.places, strict=True)
        }

    @cached_property
    def _by_file(self) -> dict[object, str]:
        files = (each for each in self.given if not each.table)
        return {file: p for each in files for p, file in zip(each.paths, each.places, strict=True)}


Listings = dict[str, Pages]
"""In a locale's listing, `paths` has the listed pages alone, and `omissions` has all the others."""


def valid_until(listings: Listings) -> str:
    return min(filter(None, (own.valid_until for own in listings.values())), default="")
