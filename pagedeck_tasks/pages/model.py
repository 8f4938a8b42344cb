"""Pages before and after the config's rules. A key names a page's set of translations."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pagedeck_tasks.faults import Fault

NOINDEX = "marked noindex"
EXCLUDED = "excluded by build.exclude"


@dataclass
class Routes:
    """One locale's own pages: what every source yields."""

    paths: dict[str, str]
    """Key to path."""
    place: Callable[[str], str]
    """Where the page at a path was given, for messages."""
    find: Callable[[str], str]
    """The path of the page that a routing rule's path means."""
    hidden: dict[str, str] = field(default_factory=dict)
    """Path to the reason why the source itself keeps that page out."""
    dates: dict[str, str] = field(default_factory=dict)
    """Path to `lastmod`."""
    misdated: dict[str, Fault] = field(default_factory=dict)
    """Path to the fault of a built page's date, which counts only if the page would be listed."""
    digests: dict[str, str] = field(default_factory=dict)
    """Path to the digest of the page's substance."""
    faults: list[Fault] = field(default_factory=list)


@dataclass
class Listing:
    """One locale's pages, with its gaps filled and the rules applied."""

    paths: dict[str, str]
    """Key to path, of the pages that are listed."""
    left_out: dict[str, str]
    """Path to reason, of those that are not."""
    lenders: dict[str, str]
    """Key to the locale that a fallback copy comes from."""
    dates: dict[str, str]
    """Key to `lastmod`."""
    faults: list[Fault]
