"""These are the kinds of finding that `check` and `audit` report."""

from enum import Enum
from functools import partial
from typing import NamedTuple

from pagedeck_tasks.base import limits

_REBUILD = (
    "If the file is this site's, build and deploy it again. If not, mend the tool that makes it."
)


class About(NamedTuple):
    problem: str
    remedy: str = _REBUILD
    severity: str = "error"


_note = partial(About, severity="note")


class Kind(Enum):
    # These are errors in files.
    MISSING = About("a sitemap is missing")
    MALFORMED = About("a file is not a well-formed sitemap")
    CUT_SHORT = About("a file is cut short")
    HTML = About(
        "an HTML page stands in for a sitemap", "Deploy the file; a catch-all hides its lack."
    )
    DOCTYPE = About("a file declares a DTD or entities, and was not read", "Remove the DOCTYPE.")
    OVER_CAP = About(
        "a file is over a cap",
        f"Split it: at most {limits.FILE_URLS:,} URLs and {limits.FILE_BYTES:,} unpacked bytes.",
    )
    STALE = About(
        "a file differs from this build's",
        "Run `doit sitemap`. Before you deploy, `doit diff --against deployed` shows what changes.",
    )
    OUT_OF_DATE = About("the sitemaps disagree with the source", "Run `doit sitemap`.")
    NOT_IN_INDEX = About("the index does not name a file that it should")
    NESTED_INDEX = About("an index names another index", "Name the sitemaps themselves.")
    FOREIGN_CHILD = About("an index names a file elsewhere", "Name only files of its own tree.")
    MANIFEST = About("the manifest cannot be used", "Run `doit sitemap`, which writes it.")
    # These are errors in entries.
    BAD_LOC = About(
        "a <loc> is relative, too long, doubled or no URL", "Give one full http(s) URL."
    )
    REPEATED = About("a <loc> is repeated", "List each URL once.")
    OTHER_HOST = About("a <loc> is on another host", "List it in that host's own sitemap.")
    BLOCKED = About(
        "a listed address is blocked by robots.txt", "Allow it there, or exclude the page."
    )
    BAD_LASTMOD = About("a lastmod is invalid or in the future", "Give a past date, or none.")
    BAD_TAG = About("an hreflang tag is invalid or given twice", "Give each language once.")
    BAD_LINK = About(
        "an hreflang link is no link to crawlers",
        'Give it an href, and declare xmlns:xhtml="http://www.w3.org/1999/xhtml".',
    )
    BAD_PRIORITY = About("a priority is not from 0 to 1", "Correct it, or leave it out.")
    BAD_IMAGE = About("an image breaks the rules of image sitemaps", "Correct it, or leave it out.")
    BAD_VIDEO = About("a video breaks the rules of video sitemaps", "Correct it, or leave it out.")
    BAD_NEWS = About("an article breaks the rules of news sitemaps", "Correct it, or leave it out.")
    NO_SELF_LINK = About("an hreflang set lacks its own page", "Link each version to itself too.")
    NOT_RETURNED = About("an hreflang link is not returned", "Give all versions the same links.")
    UNLISTED_LINK = About("an hreflang link names an unlisted page", "List it, or drop the link.")
    # These are errors in pages.
    UNLISTED = About(
        "a public page is in no sitemap",
        "Add its row or locale and build, or keep it out by a noindex tag or `build.exclude`.",
    )
    NO_PAGE = About("an entry has no page behind it", "Build the page, or remove its row.")
    NOINDEX = About("an entry's page is noindex", "Remove the noindex, or the entry.")
    REDIRECT = About("a listed address redirects", "List the address that it leads to.")
    CANONICAL = About(
        "a page gives another canonical than its entry", "Make the template and the entry agree."
    )
    HEAD_CONFLICT = About(
        "a head and its entry give one tag different URLs", "Make the template and the entry agree."
    )
    UNREADABLE = About("something could not be read", "Mend what is named, and try again.")
    # These are errors in deployments.
    REMOVAL_DEPLOYED = About(
        "a deployed URL is not in this build",
        "A deployment would drop it. See first that this is meant: "
        "`pagedeck-tasks why URL` says why.",
    )
    ADDITION_ABSENT = About("a new URL is not deployed", "Deploy this build.")
    BUDGET = About("the budget ran out", "Raise --max-requests or --max-seconds.")
    # These are notes, which fail nothing.
    HEAD_DIFFERS = _note(
        "a head and its entry have different hreflang sets",
        "Mend the template. [build.head] can add tags, but removes none.",
    )
    HEAD_REPEATS = _note("a head repeats an hreflang tag", "Have the template give each tag once.")
    NO_DATES = _note(
        "no page declares a date",
        'Give the pages one, name it in `dateSelector`, or use lastmod = "content".',
    )
    ITEM_LEFT_OUT = _note(
        "an image, video or article is left out, or a part of one", "Correct it at its source."
    )
    EMPTY = _note("a sitemap lists nothing", "Search Console objects until it has a page.")
    UNSUPPORTED_TAG = _note(
        "Google does not take this tag", "It takes a two-letter language, a script and a country."
    )
    OUTSIDE_FOLDER = _note(
        "a sitemap lists URLs outside its folder",
        "Name the index in robots.txt or Search Console, or use the 'suffix' pattern.",
    )
    OTHER_SITEMAP = _note(
        "another tool's sitemap is there too",
        "Another team's can go in `build.sitemap.external`. "
        "One that this build replaces can go once `pagedeck-tasks diff` shows no loss.",
    )
    FILE_BLOCKED = _note("robots.txt keeps crawlers from a sitemap", "Allow it there.")
    CANONICAL_ELSEWHERE = _note(
        "a page is left out, since its canonical names no page of this site",
        "If it is no copy, mend its canonical, or `build.origin` and `build.base`.",
    )
    HOME_WITHOUT_LOCALE = _note(
        "the home page has no locale, so it is not listed", 'To list it, give a locale prefix = "".'
    )
    UNUSED_PATTERN = _note("a pattern matches nothing", "Correct it, or remove it.")
    UNSTAMPED = _note("a page is new or changed, and has no date", "Run `doit stamp`, and commit.")
    NO_MANIFEST = _note("there is no manifest to compare with", "`doit sitemap` writes it.")
    NOT_IN_ROBOTS = _note("robots.txt does not name the index", "Add a `Sitemap:` line for it.")
    RELATIVE_SITEMAP = _note(
        "a `Sitemap:` line in robots.txt needs a full URL", "Crawlers ignore it until it has one."
    )
    RETRIED = _note("a request succeeded only when tried again", "See the server's logs.")

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


class Finding(NamedTuple):
    kind: Kind
    file: str
    page: str = ""
    detail: str = ""

    def __str__(self) -> str:
        where = f"{self.page} in {self.file}" if self.page else self.file
        text = f"{where}: {self.detail}" if self.detail else where
        # The text may come from any server, and goes to a terminal.
        return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
