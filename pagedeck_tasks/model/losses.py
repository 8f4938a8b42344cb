"""A broken export looks like a mass deletion, so a mass deletion must be asked for."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple, Protocol

from pagedeck_tasks.base.faults import Fault, count, few
from pagedeck_tasks.base.paths import sections_of, stem
from pagedeck_tasks.base.urls import readable
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.model.listing import faults_of
from pagedeck_tasks.model.pages import Listings, Omit
from pagedeck_tasks.model.rules import Exclusions

ALL_OF = 5
HALF_OF = 20

Shrink = Collection[str]
"""The user has accepted the losses of these locales."""


class Former(NamedTuple):
    """This is an entry of the last good build."""

    path: str
    url: str
    key: str | None
    """A sitemap does not tell keys."""
    borrowed: bool | None
    """Nor does it tell a fallback copy from a page of the locale's own."""
    partners: Mapping[str, str]
    """These are the paths of its other versions, by locale. Its own may be among them."""


class Baseline(Protocol):
    """This is what one locale listed at its last good build."""

    def suspects(self) -> Iterable[Former]:
        """Yield every entry that may have been lost, or have lost its links."""

    def paths(self, linked: bool) -> Iterable[str]:
        """Yield the paths of its own pages, or else of its entries that had links."""

    def changed(self, setting: str) -> bool:
        """Tell whether a setting may have had another value then."""


class Loss(NamedTuple):
    code: str
    path: str
    cause: str


def _is_mass_loss(lost: int, total: int) -> bool:
    return ALL_OF <= total <= lost or HALF_OF <= total < 2 * lost


def loss_faults(
    config: Config,
    listings: Listings,
    baselines: Mapping[str, Baseline],
    shrink: Shrink,
    task: str = "sitemap",
) -> list[Fault]:
    """Return why the whole run must be refused, if it must."""
    if config.locales.keys() <= set(shrink):
        return []
    present = _Present(config, listings, shrink)

    # Where pages are lost, the loss of links only follows from that.
    for of_links, find in ((False, present.lost_page), (True, present.lost_links)):
        losses = [
            loss
            for code, baseline in baselines.items()
            if code not in shrink
            for former in baseline.suspects()
            for loss in find(code, former, baseline)
        ]
        if faults := list(_mass_losses(config, baselines, losses, of_links, shrink, task)):
            return faults
    if not any(listing.paths for listing in listings.values()):
        left_out = [each for own in listings.values() for each in own.omissions.values()]
        cause = f"Its pages are left out; one is {left_out[0]}." if left_out else _NO_ROWS
        remedy = f"{cause} If that is meant, run `doit {task} shrink=yes`."
        return faults_of(listings) or [Fault("the site", "would list no page at all", remedy)]
    return []


_NO_ROWS = "Likely the export came back empty."


class _Present:
    """This looks for former entries among the pages as they are now."""

    def __init__(self, config: Config, listings: Listings, shrink: Shrink) -> None:
        self._config, self._listings, self._shrink = config, listings, shrink
        self._omits = Exclusions(config).omits
        self._keys = cache(lambda code: {p: key for key, p in listings[code].paths.items()})
        self._stems = cache(lambda code: {stem(p): key for key, p in listings[code].paths.items()})

    def lost_page(self, code: str, former: Former, baseline: Baseline) -> Iterator[Loss]:
        if former.borrowed or self._is_explained(code, former.path, former.borrowed, baseline):
            return
        holder, key = self._successor(code, former, baseline)
        listing = self._listings[holder]
        is_copy = key is not None and listing.paths[key] in listing.lenders
        if key is None or (is_copy and former.borrowed is not None):
            omission = listing.omissions.get(former.path)
            cause = f"Each is now {omission}." if omission else "The source no longer has them."
            yield Loss(code, former.path, cause)

    def lost_links(self, code: str, former: Former, baseline: Baseline) -> Iterator[Loss]:
        if not former.partners or self._is_explained(code, former.path, former.borrowed, baseline):
            return
        holder, key = self._successor(code, former, baseline)
        others = (listing for other, listing in self._listings.items() if other != holder)
        if key is not None and any(key in each.paths for each in others):
            return
        partners = ((other, path) for other, path in former.partners.items() if other != code)
        missed = [
            (c, path) for c, path in partners if not self._is_explained(c, path, None, baseline)
        ]
        if missed and not (key is None and former.borrowed and self._is_accepted_copy(code)):
            unpaired = any(path in self._keys(other) for other, path in missed)
            cause = _UNPAIRED if unpaired else "Their translations are gone."
            yield Loss(code, former.path, cause)

    def _is_explained(
        self, code: str, path: str, borrowed: bool | None, baseline: Baseline
    ) -> bool:
        """Tell whether the config, or `shrink`, accounts for a page's absence."""
        if code not in self._listings:
            return True
        if path in self._keys(code):
            return False
        may_be_copy = borrowed is not False
        if may_be_copy and baseline.changed(f"locales.{code}.fallback"):
            return True
        if code in self._shrink or self._omits(code, path):
            return True
        host = self._listings[code].host
        ruled = host.omission(self._config.locales[code].prefix + path) if host else None
        # A redirect is written on purpose, but a noindex header can stray from a staging site.
        return ruled is not None and (
            ruled.kind is Omit.HOST_REDIRECT or baseline.changed("build.hosting")
        )

    def _is_accepted_copy(self, code: str) -> bool:
        return any(lender in self._shrink for lender in self._config.locales[code].fallbacks)

    def _successor(self, code: str, former: Former, baseline: Baseline) -> tuple[str, str | None]:
        """Return the locale and the key under which a former entry is listed now, if it is."""
        paths, key = self._listings[code].paths, self._keys(code).get(former.path)
        if key is None and former.key in paths:
            key = former.key
        if key is None and any(map(baseline.changed, _SPELLING)):
            key = self._stems(code).get(stem(former.path))
        if key is not None:
            return code, key
        # A page has moved if a translation's link has, since not every source has lasting keys.
        for other, path in former.partners.items():
            if other in self._listings and (key := self._keys(other).get(path)) in paths:
                return code, key
        # A new prefix, or a new locale, can give the same URL another path.
        for locale in self._config.locales.values():
            path = former.url.removeprefix(locale.base_url)
            if path != former.url and path in self._keys(locale.code):
                return locale.code, self._keys(locale.code)[path]
        return code, None


_SPELLING = ("build.trailingSlash", "build.cleanUrls", "build.hosting")
_UNPAIRED = (
    "Likely the `key` column was renamed or is empty, or the heads lost their hreflang links."
)


def _mass_losses(
    config: Config,
    baselines: Mapping[str, Baseline],
    losses: list[Loss],
    of_links: bool,
    shrink: Shrink,
    task: str,
) -> Iterator[Fault]:
    """Judge each locale, each section of a locale, and each section across the site."""
    if len(losses) < ALL_OF:
        return
    sections = config.sitemap.sections if config.sitemap else {}
    groups: dict[tuple[str, str], list[Loss]] = defaultdict(list)
    paths = (loss.path for loss in losses)
    for loss, section in zip(losses, sections_of(paths, sections), strict=True):
        for group in {(loss.code, ""), (loss.code, section), ("", section)} - {("", "")}:
            groups[group].append(loss)

    @cache
    def sizes(code: str) -> Counter[str]:
        return Counter(sections_of(baselines[code].paths(of_links), sections))

    refused: set[str] = set()
    for (code, section), lost in sorted(groups.items(), key=lambda g: (not g[0][0], g[0])):
        codes = {loss.code for loss in lost}
        if len(lost) < ALL_OF or codes <= refused:
            continue
        among = [code] if code else [each for each in baselines if each not in shrink]
        counted = map(sizes, among)
        total = sum(each[section] if section else each.total() for each in counted)
        if _is_mass_loss(len(lost), total):
            refused |= codes
            place = ", ".join(
                filter(None, [code and f"locale {code}", section and f"section {section}"])
            )
            yield _fault(place, lost, of_links, total, task)


def _fault(place: str, lost: list[Loss], of_links: bool, total: int, task: str) -> Fault:
    share = "all" if len(lost) >= total else f"{len(lost):,}"
    what = (
        f"the links of {share} of its {total:,} linked entries"
        if of_links
        else f"{share} of its {count(total, 'page')}"
    )
    examples = readable(few(sorted(loss.path or "/" for loss in lost)))
    accept = ",".join(sorted({loss.code for loss in lost}))
    return Fault(
        place,
        f"would lose {what}, which looks like a broken export: {examples}",
        f"{lost[0].cause} If it is meant, run `doit {task} shrink={accept}` (all: shrink=yes).",
    )
