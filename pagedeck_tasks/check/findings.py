"""Collects the findings of a check or an audit, and formats them as text and as JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any, NamedTuple
from urllib.parse import quote

from pagedeck_tasks.base.dates import present
from pagedeck_tasks.base.diagnostics import SHOWN, Diagnostic, count, counting, printable, total
from pagedeck_tasks.base.store import Record, Store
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


@dataclass
class _Group:
    """The findings of one kind and cause."""

    kept: list[Diagnostic] = field(default_factory=list)
    number: int = 0

    def for_terminal(self) -> list[Diagnostic]:
        first, *others = self.kept
        if not first.cause or self.number <= _EXAMPLES:
            return counting(self.kept, self.number)
        examples = ", ".join(each.page for each in others[: _EXAMPLES - 1])
        more = f"The same on {self.number - 1:,} more pages, such as {examples}"
        return [first._replace(problem=". ".join(filter(None, [first.problem, more])))]


class Findings:
    def __init__(self, settings: CheckSettings = CheckSettings()) -> None:  # noqa: B008
        self._settings = settings
        self._groups: dict[tuple[str, str], dict[str, _Group]] = defaultdict(dict)
        """By severity and kind, and then by cause."""
        self._kept: Counter[str] = Counter()
        self._seen: set[tuple[str, str]] = set()

    def add(
        self,
        kind: Kind,
        file: str,
        page: str = "",
        detail: str = "",
        remedy: str = "",
        cause: str = "",
    ) -> None:
        """Findings that have one kind and `cause` are printed as one, if there are many."""
        self._add(Diagnostic(file, detail, remedy, kind, page, cause=cause), kind.severity)

    def add_as_note(self, kind: Kind, file: str, detail: str) -> None:
        """Add a finding whose kind is an error only past a threshold, which it does not reach."""
        self._add(Diagnostic(file, detail, kind=kind), "note")

    def extend(self, findings: Iterable[Diagnostic]) -> None:
        for finding in findings:
            self._add(finding, Kind(finding.kind).severity)

    def all(self) -> list[Diagnostic]:
        """Return the findings that were kept, in a form that `extend` restores."""
        groups = (group for own in self._groups.values() for group in own.values())
        return [finding for group in groups for finding in counting(group.kept, group.number)]

    def verdict(self, subject: str, closing: str = "", **facts: Any) -> Verdict:
        """`subject` says what was examined, and `facts` go into the JSON beside the findings."""
        counts, totals, lines, items = Counter[str](), Counter[str](), [], []
        for severity, kind in filter(self._groups.get, product(("error", "note"), Kind)):
            groups = self._groups[severity, kind].values()
            number = sum(group.number for group in groups)
            if kind in self._settings.ignore:
                totals["ignored"] += number
                continue
            counts[kind.value] += number
            totals[severity] += number
            lines += _lines(kind, severity, [f for group in groups for f in group.for_terminal()])
            kept = islice((finding for group in groups for finding in group.kept), KEPT)
            items += [_as_json(kind, severity, finding) for finding in kept]
        numbers = f"{count(totals['error'], 'error')}, {count(totals['note'], 'note')}"
        if totals["ignored"]:
            numbers += f", {totals['ignored']:,} ignored"
        summary = f"{subject}: {numbers}. {closing}".rstrip()
        json = {"ok": not totals["error"], "summary": summary, **facts}
        json |= {"counts": dict(counts), "findings": items}
        return Verdict("\n".join([*lines, summary]), json)

    def _add(self, finding: Diagnostic, severity: str) -> None:
        kind = finding.kind
        if kind in _REPORTED_ONCE:
            if (kind, finding.problem) in self._seen:
                return
            self._seen.add((kind, finding.problem))
        groups = self._groups["error" if kind in self._settings.fail else severity, kind]
        group = groups.get(finding.cause) or groups.setdefault(finding.cause, _Group())
        group.number += 1 + finding.more
        if self._kept[kind] < KEPT or len(group.kept) < _EXAMPLES:
            self._kept[kind] += 1
            page, problem = finding.page[:_LONGEST], finding.problem[:_LONGEST]
            group.kept.append(finding._replace(page=page, problem=problem, more=0))


def _as_json(kind: Kind, severity: str, finding: Diagnostic) -> dict[str, Any]:
    return {
        "kind": kind.value,
        "severity": severity,
        "file": finding.place,
        "page": finding.page or None,
        "problem": kind.heading,
        "detail": finding.problem or None,
        "remedy": finding.remedy or kind.remedy,
    }


def _lines(kind: Kind, severity: str, findings: list[Diagnostic]) -> list[str]:
    """Print a kind once, with its first few findings and their remedies."""
    first = findings[:SHOWN]
    lines = [f"{severity}: {kind.heading} [{kind}]"]
    lines += [f"  {printable(str(each._replace(remedy='')))}" for each in first]
    if rest := total(findings) - len(first):
        lines.append(f"  ... and {rest:,} more")
    remedies = dict.fromkeys(each.remedy or kind.remedy for each in first)
    return lines + [f"    {printable(line)}" for text in remedies for line in text.split("\n")]
