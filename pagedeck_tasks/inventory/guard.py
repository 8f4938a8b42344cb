"""Refuses a mass deletion unless it is confirmed, since a broken export looks like one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple, get_args

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.paths import sections_of
from pagedeck_tasks.base.text import count, few
from pagedeck_tasks.base.urls import readable
from pagedeck_tasks.config.model import Config, shrink_word
from pagedeck_tasks.inventory.compare import Difference
from pagedeck_tasks.inventory.losses import Loss, Losses, What
from pagedeck_tasks.inventory.snapshots import SnapshotInventory
from pagedeck_tasks.site import Site

ALL_OF = 5
"""Losing all pages is refused if there are at least this many."""
MANY = 10
"""Losing a share of the pages, or a folder, is refused if at least this many are lost."""

Shrink = Collection[str]
"""The locales whose losses the user has accepted."""


class _Group(NamedTuple):
    """Pages that are checked together. An empty field means all."""

    code: str = ""
    section: str = ""
    folder: str = ""

    def __str__(self) -> str:
        names = zip(("locale", "section", "folder"), self, strict=True)
        return (
            ", ".join(f"{name} {readable(value)}" for name, value in names if value) or "the site"
        )


class _Sizes(NamedTuple):
    """What a loss is measured against."""

    codes: list[str]
    earlier_paths: Callable[[str, What], Iterable[str]]
    has_own_page: Callable[[_Group], bool]


def may_refuse(config: Config, difference: Difference, before: SnapshotInventory) -> bool:
    """Check whether `guard` could refuse. Each loss counts, as if nothing explained any.

    This needs only the two snapshots, and not all pages in memory.
    """
    losses: dict[What, list[Loss]] = defaultdict(list)
    for url, old in difference.old.items():
        new = difference.new.get(difference.moved.get(url, url))
        is_replaced = new and new.is_fallback and not old.is_fallback
        lost: dict[What, object] = {
            "pages": not old.is_fallback and (new is None or new.is_fallback),
            "links": old.links and not (new and new.links),
            "dates": new and old.lastmod and (is_replaced or not new.lastmod),
            "images": new and old.images and (is_replaced or not new.images),
            "videos": new and old.videos and (is_replaced or not new.videos),
        }
        for what in filter(lost.get, lost):
            path = url.removeprefix(before.base_urls[old.locale])
            losses[what].append(Loss(what, old.locale, path, ""))
    sizes = _Sizes(list(before.base_urls), before.paths_with, lambda _: True)
    return any(any(_mass_losses(config, sizes, own, "")) for own in losses.values())


def guard(
    site: Site, differences: Mapping[str, Difference], shrink: Shrink, task: str = "sitemap"
) -> list[Diagnostic]:
    """Return the faults for which the whole run is refused.

    `differences` has the difference from the last good build, for each locale that has had one.
    """
    if site.config.locales.keys() <= set(shrink):
        return []
    is_empty = not any(listing.paths for listing in site.listings.values())
    if is_empty and (faults := _all_left_out(site)):
        return faults
    finders = {each: Losses(site, each, shrink) for each in set(differences.values())}
    by_locale = {code: finders[each] for code, each in differences.items() if code not in shrink}
    losses: dict[What, list[Loss]] = defaultdict(list)
    for code, finder in by_locale.items():
        for loss in finder.of(code):
            losses[loss.what].append(loss)
    sizes = _Sizes(
        list(by_locale),
        lambda code, what: by_locale[code].earlier_paths(code, what),
        partial(_has_own_page, site),
    )
    # Where pages are lost, the loss of links only follows from that.
    for what in get_args(What):
        if faults := list(_mass_losses(site.config, sizes, losses[what], task)):
            return faults
    if is_empty:
        everything = "true" if "yes" in site.config.locales else "yes"
        accept = f"If it is meant, run `doit {task} shrink={everything}`."
        remedy = f"Likely the export came back empty. {accept}"
        return site.faults or [Diagnostic("the site", "would list no page at all", remedy)]
    return []


def _all_left_out(site: Site) -> list[Diagnostic]:
    omissions = (each for own in site.listings.values() for each in own.omissions.values())
    counts = Counter(each for each in omissions if not each.original_locale)
    if site.faults or not counts:
        return []
    cause, number = counts.most_common(1)[0]
    others = "" if number == counts.total() else f", except for {counts.total() - number:,}"
    remedy = f"Each page is {cause}{others}. Fix that: this may be a build for staging."
    return [Diagnostic("the site", "would list no page at all", remedy)]


def _mass_losses(
    config: Config, earlier: _Sizes, losses: list[Loss], task: str
) -> Iterator[Diagnostic]:
    if len(losses) < ALL_OF:
        return
    assert config.sitemap, "there is nothing to guard without [build.sitemap]"
    what, sections, max_loss = losses[0].what, config.sitemap.sections, config.sitemap.max_loss

    def groups_of(code: str, paths: Iterable[str]) -> Iterator[set[_Group]]:
        for path, section in zip(paths := list(paths), sections_of(paths, sections), strict=True):
            if what not in ("pages", "links"):
                yield {_Group(code), _Group()}
                continue
            groups = {_Group(code), _Group(code, section), _Group("", section)} - {_Group()}
            yield groups | {_Group(code, "", _folder(path))} if what == "pages" else groups

    @cache
    def sizes(code: str) -> Counter[_Group]:
        paths = earlier.earlier_paths(code, what)
        return Counter(group for groups in groups_of(code, paths) for group in groups)

    by_group, by_code = defaultdict(list), defaultdict(list)
    for loss in losses:
        by_code[loss.code].append(loss)
    for code, own in by_code.items():
        for loss, groups in zip(own, groups_of(code, (each.path for each in own)), strict=True):
            for group in groups:
                by_group[group].append(loss)
    refused: set[str] = set()
    for group in sorted(by_group, key=lambda each: (not each.code, bool(each.folder), each)):
        lost = by_group[group]
        if len(lost) < ALL_OF or (codes := {loss.code for loss in lost}) <= refused:
            continue
        total = sum(sizes(code)[group] for code in ([group.code] if group.code else earlier.codes))
        if group.folder:
            # A generator goes on writing the folder's own page, with an empty list.
            is_mass_loss = len(lost) >= max(MANY, total - earlier.has_own_page(group))
        else:
            is_share = what in ("pages", "links") and len(lost) >= MANY
            is_mass_loss = len(lost) >= total or (is_share and len(lost) > max_loss * total)
        if is_mass_loss:
            refused |= codes
            yield _fault(config, group, lost, total, task)


def _folder(path: str) -> str:
    first = path.partition("?")[0][1:].partition("/")[0]
    return f"/{first}/" if first else ""


def _has_own_page(site: Site, group: _Group) -> bool:
    paths = site.listings[group.code].keys
    return group.folder in paths or group.folder[:-1] in paths


def _fault(config: Config, group: _Group, lost: list[Loss], total: int, task: str) -> Diagnostic:
    share, what = "all" if len(lost) >= total else f"{len(lost):,}", lost[0].what
    amount = {
        "pages": f"{share} of its {count(total, 'page')}",
        "links": f"the links of {share} of its {total:,} linked entries",
    }.get(what, f"the {what} of all {total:,} pages that have any")
    examples = readable(few(sorted(loss.path or "/" for loss in lost)))
    cause = Counter(loss.cause for loss in lost).most_common(1)[0][0]
    codes = ",".join(map(shrink_word, sorted({loss.code for loss in lost})))
    return Diagnostic(
        str(group),
        f"would lose {amount}, which looks like a broken export: {examples}",
        f"{cause} If it is meant, run `doit {task} shrink={codes}`.",
    )
