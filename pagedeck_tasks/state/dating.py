"""Dates pages: a page keeps its date for as long as the digest of its content is the same."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from math import inf
from typing import NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.dates import EARLIEST, moment_of, normalize_date
from pagedeck_tasks.base.diagnostics import Diagnostic, InvalidValue, count, counting, few, shown
from pagedeck_tasks.base.urls import stem
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.listing import list_pages
from pagedeck_tasks.pages.model import NO_EXTRAS, Extras, Listings, Omit, Pages
from pagedeck_tasks.pages.template import MANY_PAGES, Changed
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.state.lastmod import DIGEST_LENGTH, Dated, Lines, StoredDates
from pagedeck_tasks.state.model import Entries

_EXAMPLES = 3
_MOST_NAMED = 1000
_BETWEEN_EDITS = 60
"""Times that are fewer seconds apart belong to one build or one edit."""
_ONE_EDIT = 9


class Earlier(NamedTuple):
    """What the last state has for the pages that are to be dated, whichever store it is from."""

    lines: Mapping[str, Lines]
    """A page that has moved is here under its new path."""
    complete: Collection[str]
    """In these locales every earlier page has a line, so one without is surely new."""
    moved: Mapping[str, str] = {}
    """The old URL of each page that has moved, by its new one."""
    first: Mapping[str, str] = {}
    """An older sitemap's dates by their URLs' stems, for pages without a better one."""
    templates: Mapping[str, str] = {}
    """Each locale's stored template, without which its digests were made."""


class Edits:
    """Finds the built pages that were edited since their earlier lines, and those that are held."""

    def __init__(self, config: Config, pages: dict[str, Pages], earlier: Earlier) -> None:
        self._config, self._pages, self._earlier = config, pages, earlier
        self.edited: dict[str, dict[str, Changed | None]] = {code: {} for code in pages}
        """Each edited page, with the parts of it that changed if those are known."""
        self.held: dict[str, set[str]] = {code: set() for code in pages}
        """The pages whose changes are taken for a change of template."""
        found = {
            code: own.template.compare(
                self._old_digests(code), self._stored(code), self._moves(code)
            )
            for code, own in pages.items()
            if own.template
        }
        has_new_template = any(each.is_widespread for each in found.values())
        for code, (edited, others, _) in found.items():
            self.edited[code] |= edited
            if has_new_template:
                self.held[code] = others
            # A new page changes the links of its neighbours.
            elif others and not self._has_new_pages(code):
                self.edited[code] |= dict.fromkeys(others)
        for code, own in pages.items():
            self._follow_originals(code, own)

    def remarks(self) -> list[str]:
        if not (number := sum(map(len, self.held.values()))):
            return []
        examples = Counter[str]()
        for code, own in self._pages.items():
            paths = self.held[code] - own.fallback_from.keys()
            texts = own.template.new_texts(paths, self._stored(code)) if own.template else ()
            examples.update(dict(islice(texts, _EXAMPLES)))
        named = [f"{shown(t)} on {count(n, 'page')}" for t, n in examples.most_common(_EXAMPLES)]
        what = few(named) or "a text was removed, or a link or date is different"
        return [
            f"A change to {count(number, 'built page')} was taken for a change of template, so no "
            f"date moves for it: {what}. If that is an edit, run this again with `redate=yes`."
        ]

    def _stored(self, code: str) -> str:
        return self._earlier.templates.get(code, "")

    def _old_digests(self, code: str) -> dict[str, str]:
        own, lines = self._pages[code], self._earlier.lines.get(code, {})
        paths = (p for p in own.built_digests if p in lines and p not in own.fallback_from)
        return {path: lines[path].digest for path in paths if lines[path].digest}

    def _has_new_pages(self, code: str) -> bool:
        own, lines = self._pages[code], self._earlier.lines.get(code, {})
        return any(path in own.built_digests and path not in lines for path in own.paths.values())

    def _moves(self, code: str) -> dict[str, str]:
        if not self._earlier.moved:
            return {}
        from pagedeck_tasks.sources.html.targets import targets_in

        target = targets_in(self._config, self._config.locales[code])
        return {target(new): target(old) for new, old in self._earlier.moved.items()}

    def _follow_originals(self, code: str, own: Pages) -> None:
        """A fallback copy is edited with its original, or when it takes a translation's place."""
        lines = self._earlier.lines.get(code, {})
        for path in own.fallback_from.keys() & own.built_digests.keys() & lines.keys():
            other = own.fallback_from[path]
            original = self._pages[other].paths.get(own.keys.get(path, "!"), "!")
            was = self._earlier.lines.get(other, {}).get(original)
            is_same = lines[path].digest in ("", own.digests[path], was and was.digest)
            if original in self.edited[other] or not is_same:
                self.edited[code][path] = self.edited[other].get(original)
            elif original in self.held[other]:
                self.held[code].add(path)


class Dating:
    """Computes the pages' new lines. The present time is used only if a page has changed."""

    def __init__(
        self,
        config: Config,
        pages: dict[str, Pages],
        earlier: Earlier,
        now: str,
        numbers: Mapping[str, int],
        redate: bool,
    ) -> None:
        """Each locale's new and edited pages get its number of a change.

        `redate` also dates the pages that were held at the latest change of template.
        """
        self._config, self._pages, self._earlier = config, pages, earlier
        self._now, self._numbers, self._redate = now, numbers, redate
        self._edits = edits = Edits(config, pages, earlier)
        self.remarks = [] if redate else edits.remarks()
        self.templates = {
            c: o.template.stored for c, o in pages.items() if o.template and o.template.stored
        }
        self.lines = {code: self._compare(code, own) for code, own in pages.items()}
        self._stale = self._stale_declarations() if config.lastmod == "declared" else {}
        for code, own in pages.items():
            self._follow_source(code, own)

    def _compare(self, code: str, own: Pages) -> Lines:
        earlier, lines = self._earlier.lines.get(code, {}), Lines()
        built, edited = own.built_digests, list(self._edits.edited[code])
        digests = stored_digests(own)
        for path in own.paths.values():
            old, digest = earlier.get(path), digests.get(path, "")
            if old is None:
                if digest or path not in own.omissions:
                    date = self._first_date(code, own, path)
                    lines[path] = Dated(digest, date, False, self._numbers[code])
            elif digest == old.digest or not digest:
                lines[path] = old
            else:
                lines[path] = old._replace(digest=digest)
                edited += [path] if old.digest and path not in built else []
        if any(self._edits.held.values()):
            held = self._edits.held[code]
            lines = {path: line._replace(is_held=path in held) for path, line in lines.items()}
        edited += [path for path in lines if lines[path].is_held] if self._redate else []
        for path in filter(lines.__contains__, edited):
            lines[path] = Dated(lines[path].digest, self._now, False, self._numbers[code])
        return lines

    def _stale_declarations(self) -> dict[str, dict[str, str]]:
        """Return the earlier dates of unedited built pages, if many now declare one later day."""
        if self._redate or not self._config.reads_html:
            return {}
        later = []
        for code, own in self._pages.items():
            lines = self._earlier.lines.get(code, {})
            for path in own.built_digests.keys() & lines.keys() - self._edits.edited[code].keys():
                date = own.lastmod(path)
                if lines[path].digest and date > lines[path].date:
                    later.append((date[:10], code, path, lines[path].date))
        days = Counter(day for day, *_ in later)
        kept: dict[str, dict[str, str]] = {code: {} for code in self._pages}
        for day, code, path, was in later:
            if days[day] >= MANY_PAGES:
                kept[code][path] = was
        if number := sum(map(len, kept.values())):
            self.remarks.append(
                f"{number:,} pages now declare {days.most_common(1)[0][0]}, but their content has "
                "not changed, so they keep their dates. Likely the template writes the time of the "
                'build: correct it, or set lastmod = "content". `redate=yes` publishes these dates.'
            )
        return kept

    def listings(self) -> Listings:
        """Return the pages with the dates that the sitemaps give."""
        pages = dict(self._pages)
        for code, own in pages.items():
            lines = self.lines[code]
            if self._config.lastmod == "content":
                # A page without a digest has no date.
                pages[code] = with_dates(own, {p: lines[p][1] for p in own.digests if p in lines})
            elif self._stale.get(code):
                pages[code] = with_dates(own, {path: line.date for path, line in lines.items()})
        return pages

    def _first_date(self, code: str, own: Pages, path: str) -> str:
        declared, older = own.lastmod(path), self._older_date(code, path)
        if older and (not declared or f"{code} {path}" in self._dated_by_a_build):
            return older
        if declared:
            return declared
        is_misdated = path in own.omissions and own.omissions[path].kind is Omit.MISDATED
        return self._now if code in self._earlier.complete and not is_misdated else ""

    @cached_property
    def _dated_by_a_build(self) -> set[str]:
        extras = ((f"{c} {p}", e) for c, own in self._pages.items() for p, e in own.extras.items())
        dates = {page: each.lastmod for page, each in extras if each.lastmod}
        return set(build_times(dates, len(dates)))

    def _older_date(self, code: str, path: str) -> str:
        first = self._earlier.first
        return first.get(stem(self._config.locales[code].url(path)), "") if first else ""

    def _follow_source(self, code: str, own: Pages) -> None:
        """A declared date is the page's date, and a fallback copy has that of its original."""
        lines, earlier = self.lines[code], self._earlier.lines.get(code, {})
        for path in [p for p in lines if not lines[p].date] if self._earlier.first else ():
            lines[path] = lines[path]._replace(date=self._older_date(code, path))
        if self._config.lastmod == "declared":
            stale = self._stale.get(code, {})
            for path, line in lines.items():
                if (date := stale.get(path, own.lastmod(path))) != line.date:
                    is_redated = date and path in earlier and earlier[path].date not in ("", date)
                    change = self._numbers[code] if is_redated else line.change
                    lines[path] = line._replace(date=date, change=change)
        elif self._config.lastmod:
            for path, other in own.fallback_from.items():
                original = self._pages[other].paths.get(own.keys.get(path, "!"))
                if original is not None and path in own.digests:
                    lines[path] = lines[path]._replace(date=self.lines[other][original].date)


def stamped_lines(stored: StoredDates, pages: dict[str, Pages]) -> Earlier:
    """Return what `lastmod.toml` has for these pages."""
    lines = {code: Lines() for code in pages}
    for code in pages.keys() & stored.lines.keys():
        paths = pages[code].paths.values()
        lines[code] = {path: line for path in paths if (line := stored.line(code, path))}
    return Earlier(lines, stored.complete, templates=stored.lastmods.templates)


def dated_listings(config: Config, stored: StoredDates, pages: dict[str, Pages]) -> Listings:
    """List the pages. Under `"content"` without a history, they get their stamped dates."""
    if config.lastmod == "content":
        pages = {code: own.without_date_faults() for code, own in pages.items()}
    if config.lastmod != "content" or config.history:
        return list_pages(config, pages)
    earlier, dates = stamped_lines(stored, pages), {}
    edited = Edits(config, pages, earlier).edited
    for code, lines in earlier.lines.items():
        digests, built = stored_digests(pages[code]), pages[code].built_digests
        dates[code] = {
            path: line.date
            for path, line in lines.items()
            if (digest := digests.get(path))
            if line.digest in ("", digest) or (path in built and path not in edited[code])
        }
    listings = list_pages(config, {c: with_dates(own, dates[c]) for c, own in pages.items()})
    for code, own in listings.items():
        paths = sorted(pages[code].digests.keys() - dates[code].keys() - own.omissions.keys())
        urls = map(config.locales[code].url, paths[:_MOST_NAMED])
        notes = [Diagnostic(config.lastmod_file, "", "", Kind.UNSTAMPED, url) for url in urls]
        own.findings = [*own.findings, *counting(notes, len(paths))]
    return listings


def stored_digests(own: Pages) -> dict[str, str]:
    """A table's digest can be any text, even the page's body, and that must not be published."""
    size = DIGEST_LENGTH // 2
    digests = {
        path: blake3(digest.encode("utf-8", "surrogatepass")).hexdigest(size)
        for path, digest in own.digests.items()
    }
    digests.update(own.built_digests)
    return digests


def with_dates(own: Pages, dates: Mapping[str, str]) -> Pages:
    """Give the pages these dates, by path, in place of those that they have."""
    extras = dict(own.extras)
    for path in own.paths.values():
        was, date = extras.get(path, NO_EXTRAS), dates.get(path, "")
        if (date := date if date >= EARLIEST else "") != was[0]:
            # This skips the Python code in a named tuple's constructor.
            extras[path] = tuple.__new__(Extras, (date, *was[1:]))
    return replace(own, extras=extras)


def credible_dates(
    entries: Entries, is_ours: bool = False
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Return each URL's date if it can be believed, and the other dated URLs by reason."""
    dates, rejected, now = dict[str, str](), defaultdict(list), datetime.now(UTC)
    for url, entry in entries.items():
        with suppress(InvalidValue):
            if entry.lastmod and (date := normalize_date(entry.lastmod, now)):
                dates[url] = date
        if entry.lastmod and url not in dates:
            rejected["not a valid date in the past"].append(url)
    for url in () if is_ours else build_times(dates, len(entries)):
        rejected[f"many entries are dated {dates.pop(url)[:10]}, likely by a build"].append(url)
    return dates, rejected


def build_times(dates: Mapping[str, str], total: int) -> list[str]:
    """Return the URLs that a generator's clock has dated, if most of `total` share one day.

    Seconds pass between the pages of a build, and minutes between the edits of one evening.
    """
    days = Counter(date[:10] for date in dates.values())
    day, number = next(iter(days.most_common(1)), ("", 0))
    if number < 2 or number * 2 <= total:
        return []
    moments = {url: moment_of(date) for url, date in dates.items() if date[:10] == day}
    runs: list[list[str]] = []
    last = -inf
    for time, url in sorted((each.timestamp(), url) for url, each in moments.items() if each):
        if time - last >= _BETWEEN_EDITS:
            runs.append([])
        runs[-1].append(url)
        last = time
    # Each locale may be built in a run of its own, and one edit may change a few pages.
    return [url for run in runs if len(run) > min(total / 2, _ONE_EDIT) for url in run]
