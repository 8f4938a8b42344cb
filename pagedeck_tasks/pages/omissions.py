"""The reasons for which a page is not listed."""

from enum import Enum
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic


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
