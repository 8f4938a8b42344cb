"""The kinds of finding that `check` and `audit` report, and the error that carries one."""

from enum import StrEnum

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.protocol import limits

_REBUILD = (
    "If the file is this site's, build and deploy it again. If not, fix the tool that makes it."
)
_OWN_CANONICAL = (
    "Have the template give each page its own URL as its canonical. "
    "Real copies can go in `build.exclude`."
)


def _error(label: str, heading: str, remedy: str = _REBUILD) -> tuple[str, str, str, str]:
    return label, heading, remedy, "error"


def _note(label: str, heading: str, remedy: str) -> tuple[str, str, str, str]:
    return label, heading, remedy, "note"


class Kind(StrEnum):
    """A kind's value is its label in the config and in JSON."""

    heading: str
    remedy: str
    severity: str

    def __new__(cls, label: str, *about: str) -> "Kind":
        kind = str.__new__(cls, label)
        kind._value_ = label
        kind.heading, kind.remedy, kind.severity = about
        return kind

    # Errors in files.
    MISSING = _error("missing", "a sitemap is missing")
    MALFORMED = _error("malformed", "a file is not a well-formed sitemap")
    CUT_SHORT = _error("cut-short", "a file is cut short")
    HTML = _error(
        "html",
        "an HTML page stands in for a sitemap",
        "Deploy the file; a catch-all route hides that it is missing.",
    )
    DOCTYPE = _error(
        "doctype", "a file declares a DTD or entities, and was not read", "Remove the DOCTYPE."
    )
    OVER_CAP = _error(
        "over-cap",
        "a file is over a cap",
        f"Split it: at most {limits.FILE_URLS:,} URLs and {limits.FILE_BYTES:,} unpacked bytes.",
    )
    STALE = _error(
        "stale",
        "a file differs from this build's",
        "Run `doit sitemap`. Before you deploy, `doit diff --against deployed` shows what changes.",
    )
    OUT_OF_DATE = _error(
        "out-of-date", "the sitemaps disagree with the source", "Run `doit sitemap`."
    )
    NOT_IN_INDEX = _error("not-in-index", "the index does not name a file that it should")
    NESTED_INDEX = _error(
        "nested-index", "an index names another index", "Name the sitemaps themselves."
    )
    FOREIGN_CHILD = _error(
        "foreign-child", "an index names a file elsewhere", "Name only files of its own tree."
    )
    MANIFEST = _error(
        "manifest", "the manifest cannot be used", "Run `doit sitemap`, which writes it."
    )
    FILE_REDIRECTED = _error(
        "file-redirected",
        "a rule of the host would redirect a file that must be served",
        "Narrow the rule, so that it spares the file.",
    )
    # Errors in entries.
    BAD_LOC = _error(
        "bad-loc",
        "a <loc> is relative, too long, doubled or not a URL",
        "Give one full http(s) URL.",
    )
    REPEATED = _error("repeated", "a <loc> is repeated", "List each URL once.")
    OTHER_HOST = _error(
        "other-host", "a <loc> is on another host", "List it in that host's own sitemap."
    )
    BLOCKED = _error(
        "blocked",
        "a listed address is blocked by robots.txt",
        "Allow it there, or exclude the page.",
    )
    BAD_LASTMOD = _error(
        "bad-lastmod", "a lastmod is invalid or in the future", "Give a past date, or none."
    )
    BAD_TAG = _error(
        "bad-tag", "an hreflang tag is invalid or given twice", "Give each language once."
    )
    BAD_LINK = _error(
        "bad-link",
        "an hreflang link is not a link to crawlers",
        'Give it rel="alternate" and an href, and declare xmlns:xhtml="http://www.w3.org/1999/xhtml".',
    )
    BAD_PRIORITY = _error(
        "bad-priority", "a priority is not from 0 to 1", "Correct it, or leave it out."
    )
    BAD_IMAGE = _error(
        "bad-image", "an image breaks the rules of image sitemaps", "Correct it, or leave it out."
    )
    BAD_VIDEO = _error(
        "bad-video", "a video breaks the rules of video sitemaps", "Correct it, or leave it out."
    )
    BAD_NEWS = _error(
        "bad-news", "an article breaks the rules of news sitemaps", "Correct it, or leave it out."
    )
    NO_SELF_LINK = _error(
        "no-self-link", "an hreflang set lacks its own page", "Link each version to itself too."
    )
    NOT_RETURNED = _error(
        "not-returned", "an hreflang link is not returned", "Give all versions the same links."
    )
    UNLISTED_LINK = _error(
        "unlisted-link", "an hreflang link names an unlisted page", "List it, or drop the link."
    )
    # Errors in pages.
    UNLISTED = _error(
        "unlisted",
        "a public page is in no sitemap",
        "Add its row or locale and build, or keep it out by a noindex tag or `build.exclude`.",
    )
    UNKNOWN_LOCALE = _error(
        "unknown-locale", "some pages are in a language that the config does not declare"
    )
    BAD_CANONICAL = _error(
        "bad-canonical",
        "wrong canonicals cost a locale its home page or many of its pages",
        _OWN_CANONICAL,
    )
    NO_PAGE = _error(
        "no-page", "an entry has no page behind it", "Build the page, or remove its row."
    )
    NOINDEX = _error("noindex", "an entry's page is noindex", "Remove the noindex, or the entry.")
    REDIRECT = _error(
        "redirect", "a listed address redirects", "List the address that it leads to."
    )
    CANONICAL = _error(
        "canonical",
        "a page gives another canonical than its entry",
        "Make the template and the entry agree.",
    )
    HEAD_CONFLICT = _error(
        "head-conflict",
        "a head and its entry give one tag different URLs",
        "Make the template and the entry agree.",
    )
    UNREADABLE = _error(
        "unreadable", "something could not be read", "Fix what is named, and try again."
    )
    # Errors in deployments.
    REMOVAL_DEPLOYED = _error(
        "removal-deployed",
        "a deployed URL is not in this build",
        "A deployment would drop it. See first that this is meant: "
        "`pagedeck-tasks why URL` says why.",
    )
    ADDITION_ABSENT = _error("addition-absent", "a new URL is not deployed", "Deploy this build.")
    NOT_REDIRECTED = _error(
        "not-redirected",
        "a page has moved, and its old address does not redirect",
        "Add the redirect in a form that the server reads: nginx, S3 and GitHub Pages ignore "
        "`_redirects`, and no server reads [[build.routing.redirects]].",
    )
    BUDGET = _error("budget", "the budget ran out", "Raise --max-requests or --max-seconds.")
    DRIFTED = _error(
        "drifted",
        "the deployed URLs differ from the source",
        "Build and deploy. If a job does that, see whether it still runs.",
    )
    NOT_UPDATED = _error(
        "not-updated",
        "the newest deployed date is older than `check.maxAgeDays`",
        "See whether the source is still updated, and whether the site is still deployed.",
    )
    NO_SOURCE = _note(
        "no-source",
        "the deployed URLs were not compared with the source",
        "Build the pages or export the table before the audit.",
    )
    # Notes, which do not fail a task.
    HEAD_DIFFERS = _note(
        "head-differs",
        "a head and its entry have different hreflang sets",
        "Fix the template. [build.head] can add tags, but removes none.",
    )
    LOST_ALTERNATE = _note(
        "lost-alternate", "a head names a translation that is not listed as one", "Fix the link."
    )
    LINKED_EXCLUDED = _note(
        "linked-excluded",
        "links lead from listed pages to many that are excluded",
        "If those are public now, take them out of `build.exclude`. "
        "If not, give them a noindex tag, or add this kind to `check.ignore`.",
    )
    HEAD_REPEATS = _note(
        "head-repeats", "a head repeats an hreflang tag", "Have the template give each tag once."
    )
    NO_DATES = _note(
        "no-dates",
        "no page declares a date",
        'Give the pages one, name it in `dateSelector`, or use lastmod = "content".',
    )
    SAME_DATE = _note(
        "same-date",
        "nearly all pages declare the same second, so that date is not used",
        "Likely the generator reads dates from a shallow git clone. Fetch the whole history "
        '(`fetch-depth: 0` on GitHub), or use lastmod = "content".',
    )
    ITEM_LEFT_OUT = _note(
        "item-left-out",
        "an image, video or article has a problem at its source",
        "It is left out until you correct it.",
    )
    DUPLICATE = _note(
        "duplicate", "one page is listed under two URLs", "Give it a canonical, and list only that."
    )
    UNKNOWN_ELEMENT = _note(
        "unknown-element",
        "a sitemap holds an element that crawlers ignore",
        "Correct its name and namespace, or remove it.",
    )
    EMPTY = _note("empty", "a sitemap lists nothing", "Search Console objects until it has a page.")
    UNSUPPORTED_TAG = _note(
        "unsupported-tag",
        "Google does not take this tag",
        "It takes a two-letter language, a script and a country.",
    )
    OUTSIDE_FOLDER = _note(
        "outside-folder",
        "a sitemap lists URLs outside its folder",
        "Google accepts that only if you submit the index in Search Console. "
        "Do so, or keep the files at the top: the 'suffix' pattern, with no `folder`.",
    )
    OTHER_SITEMAP = _note(
        "other-sitemap",
        "another tool's sitemap is there too",
        "Another team's can go in `build.sitemap.external`. "
        "One that this build replaces can go once `pagedeck-tasks diff` shows no loss.",
    )
    FILE_BLOCKED = _note(
        "file-blocked", "robots.txt keeps crawlers from a sitemap", "Allow it there."
    )
    CANONICAL_ELSEWHERE = _note(
        "canonical-elsewhere",
        "a page is left out, since its canonical names no page of this site",
        "If it is not a copy, fix its canonical, or `build.origin` and `build.base`.",
    )
    DOUBTFUL_CANONICAL = _note(
        "doubtful-canonical", "pages are left out by canonicals that look wrong", _OWN_CANONICAL
    )
    RESPELLED = _note(
        "respelled",
        "a head or the host spells a page's address differently from its entry",
        "Search engines usually work it out, but write the listed spelling in the template.",
    )
    UNPAIRED = _note(
        "unpaired",
        "two locales have pages that may be translations, but that nothing pairs",
        "If they are, give their heads hreflang links to each other, or set `build.html = true` "
        "and give them rows with one `key` in `build.routes`.",
    )
    HOME_WITHOUT_LOCALE = _note(
        "home-without-locale",
        "the home page has no locale, so it is not listed",
        'To list it, give a locale prefix = "".',
    )
    UNUSED_PATTERN = _note(
        "unused-pattern", "a pattern matches nothing", "Correct it, or remove it."
    )
    RULES_NOT_READ = _note(
        "rules-not-read",
        "the host has rules that were not read, so pages that they redirect may be listed",
        "Repeat those redirects in [[build.routing.redirects]], and set `cleanUrls` and "
        "`trailingSlash` as the host has them.",
    )
    UNSTAMPED = _note(
        "unstamped", "a page is new or changed, and has no date", "Run `doit stamp`, and commit."
    )
    NO_MANIFEST = _note(
        "no-manifest", "there is no manifest to compare with", "`doit sitemap` writes it."
    )
    NOT_IN_ROBOTS = _note(
        "not-in-robots", "robots.txt does not name the index", "Add a `Sitemap:` line for it."
    )
    RELATIVE_SITEMAP = _note(
        "relative-sitemap",
        "a `Sitemap:` line in robots.txt needs a full URL",
        "Crawlers ignore it until it has one.",
    )
    STILL_SERVED = _note(
        "still-served",
        "a page has left the sitemaps, but is still served and indexable",
        "If it should be gone, delete its file from the host, redirect it, or make it noindex.",
    )
    ONE_TIME = _note(
        "one-time",
        "nearly all entries of a sitemap have one time",
        "If that is the build's time, search engines learn to ignore the dates. Give each page the "
        "date of its last edit, or none.",
    )
    RETRIED = _note(
        "retried", "a request succeeded only when tried again", "See the server's logs."
    )


class UnreadableFile(Exception):
    """A file cannot be read in full. The caller adds the file's name with `at`."""

    def __init__(self, kind: Kind, detail: str = "") -> None:
        super().__init__(kind, detail)
        self.finding = Diagnostic("", detail, kind=kind)

    def at(self, place: str) -> Diagnostic:
        return self.finding._replace(place=place)
