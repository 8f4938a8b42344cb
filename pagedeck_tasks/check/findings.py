"""Collects the findings of a check or an audit, and formats them as text and as JSON."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import quote

from pagedeck_tasks.base.dates import present
from pagedeck_tasks.base.diagnostics import SHOWN, Diagnostic
from pagedeck_tasks.base.store import Record, Store
from pagedeck_tasks.base.text import count, printable
from pagedeck_tasks.config.model import CheckSettings
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind

KEPT = 1000
"""The number kept of each kind. The rest are only counted, so that they cannot fill memory."""

_REPORTED_ONCE = (Kind.BAD_TAG, Kind.UNSUPPORTED_TAG, Kind.UNKNOWN_ELEMENT, Kind.OUTSIDE_FOLDER)
"""These occur in many entries for one reason, and are reported only where they first occur."""

_EXAMPLES = 3
_LONGEST = 2 * limits.URL_LENGTH
_VERDICTS = Record("verdicts", dict[str, Any])


class Verdict(NamedTuple):
    """All that a check or an audit found, for people and for programs."""

    text: str
    json: dict[str, Any]

    @property
    def ok(self) -> bool:
        return bool(self.json["ok"])

    def keep(self, store: Store, name: str) -> None:
        """Save this as the latest verdict of its name, for the report."""
        store.try_save(_VERDICTS.named(quote(name, safe="@")), self.json | {"at": present()})


def latest_verdict(store: Store, name: str) -> dict[str, Any] | None:
    return store.load(_VERDICTS.named(quote(name, safe="@")))


class Findings:
    def __init__(self, settings: CheckSettings = CheckSettings()) -> None:  # noqa: B008
        self._settings = settings
        self._counts: Counter[str] = Counter()
        self._kept: dict[str, list[Diagnostic]] = {}
        self._lesser: list[Diagnostic] = []
        self._seen: set[tuple[str, str]] = set()
        self._groups: dict[tuple[str, str], list[Diagnostic]] = {}
        self._group_sizes: Counter[tuple[str, str]] = Counter()

    def add(self, kind: Kind, file: str, page: str = "", detail: str = "") -> None:
        self.extend([Diagnostic(file, detail, "", kind, page)])

    def add_as_note(self, kind: Kind, file: str, detail: str) -> None:
        """Add a finding whose kind is an error only past a threshold, which it does not reach."""
        if kind in self._settings.fail or kind in self._settings.ignore:
            self.add(kind, file, detail=detail)
        else:
            self._lesser.append(Diagnostic(file, detail, kind=kind))

    def add_grouped(self, finding: Diagnostic, cause: str) -> None:
        """Add a finding that is merged with others of its kind and cause, if there are many."""
        self._group_sizes[finding.kind, cause] += 1
        if len(group := self._groups.setdefault((finding.kind, cause), [])) < _EXAMPLES:
            group.append(finding)

    def extend(self, findings: Iterable[Diagnostic]) -> None:
        for finding in findings:
            if finding.kind in _REPORTED_ONCE:
                if (finding.kind, finding.problem) in self._seen:
                    continue
                self._seen.add((finding.kind, finding.problem))
            self._counts[finding.kind] += 1 + finding.more
            if len(kept := self._kept.setdefault(finding.kind, [])) < KEPT:
                page, problem = (text[:_LONGEST] for text in (finding.page, finding.problem))
                kept.append(finding._replace(page=page, problem=problem, more=0))

    def all(self) -> list[Diagnostic]:
        """Return the findings that were kept. The last of each kind counts the others too."""
        self._close_groups()
        return [
            finding
            for kind, kept in self._kept.items()
            for finding in (*kept[:-1], kept[-1]._replace(more=self._counts[kind] - len(kept)))
        ]

    def verdict(
        self, subject: str, facts: dict[str, Any] | None = None, closing: str = ""
    ) -> Verdict:
        """`subject` says what was examined, and `facts` go into the JSON beside the findings."""
        self._close_groups()
        kinds = [k for k in Kind if self._counts[k] and k not in self._settings.ignore]
        counts = {kind.value: self._counts[kind] for kind in kinds}
        errors = sum(counts[kind] for kind in kinds if self._severity(kind) == "error")
        for note in self._lesser:
            counts[str(note.kind)] = counts.get(note.kind, 0) + 1
        totals = f"{count(errors, 'error')}, {count(sum(counts.values()) - errors, 'note')}"
        if ignored := self._counts.total() + len(self._lesser) - sum(counts.values()):
            totals += f", {ignored:,} ignored"
        summary = f"{subject}: {totals}. {closing}".rstrip()
        lines = [line for kind in kinds for line in self._lines(kind)]
        items = [self._as_json(kind, each) for kind in kinds for each in self._kept[kind]]
        for kind in dict.fromkeys(Kind(note.kind) for note in self._lesser):
            notes = [note for note in self._lesser if note.kind == kind]
            lines += _lines(kind, "note", notes, len(notes))
            items += [self._as_json(kind, note) | {"severity": "note"} for note in notes]
        head = {"ok": not errors, "summary": summary, **(facts or {})}
        return Verdict("\n".join([*lines, summary]), head | {"counts": counts, "findings": items})

    def _close_groups(self) -> None:
        for key, (first, *others) in self._groups.items():
            if (size := self._group_sizes[key]) <= _EXAMPLES:
                self.extend([first, *others])
            else:
                examples = ", ".join(each.page for each in others)
                problem = (
                    f"{first.problem}. The same on {size - 1:,} more pages, such as {examples}"
                )
                self.extend([first._replace(problem=problem)])
        self._groups.clear()
        self._group_sizes.clear()

    def _severity(self, kind: Kind) -> str:
        return "error" if kind in self._settings.fail else kind.severity

    def _as_json(self, kind: Kind, finding: Diagnostic) -> dict[str, Any]:
        return {
            "kind": kind.value,
            "severity": self._severity(kind),
            "file": finding.place,
            "page": finding.page or None,
            "problem": kind.heading,
            "detail": finding.problem or None,
            "remedy": finding.remedy or kind.remedy,
        }

    def _lines(self, kind: Kind) -> list[str]:
        return _lines(kind, self._severity(kind), self._kept[kind], self._counts[kind])


def _lines(kind: Kind, severity: str, findings: list[Diagnostic], number: int) -> list[str]:
    """Print a kind once, with its first few findings and their remedies."""
    first = findings[:SHOWN]
    lines = [f"{severity}: {kind.heading} [{kind}]"]
    lines += [f"  {printable(str(each._replace(remedy='')))}" for each in first]
    if number > len(first):
        lines.append(f"  ... and {number - len(first):,} more")
    remedies = dict.fromkeys(each.remedy or kind.remedy for each in first)
    return lines + [f"    {printable(line)}" for text in remedies for line in text.split("\n")]
