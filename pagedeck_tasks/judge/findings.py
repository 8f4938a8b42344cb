"""Findings are gathered here, and told as text and as JSON."""

from collections import Counter
from typing import Any, NamedTuple
from urllib.parse import quote

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.dates import present
from pagedeck_tasks.base.faults import SHOWN, count
from pagedeck_tasks.base.kinds import Finding, Kind
from pagedeck_tasks.base.state import State
from pagedeck_tasks.config.model import Gate

KEPT = 1000
"""So many of a kind are kept. The rest are counted, so that findings cannot fill memory."""

_TOLD_ONCE = (Kind.BAD_TAG, Kind.UNSUPPORTED_TAG)
"""A tag is in many entries, and is told of where it is first met."""

Saved = dict[str, tuple[int, list[tuple[str, str, str]]]]
"""This is plain data for a memo: each kind's name, with its number and the findings kept."""


class Verdict(NamedTuple):
    """A verdict holds all that a check or an audit found, for people and for programs."""

    text: str
    json: dict[str, Any]

    @property
    def ok(self) -> bool:
        return bool(self.json["ok"])

    def keep(self, state: State, name: str) -> None:
        """Remember this as the latest verdict of its name, for the report."""
        state.remember(quote(name, safe="@"), self.json | {"at": present()})


def latest_verdict(state: State, name: str) -> Any:
    return state.recall(quote(name, safe="@"))


class Findings:
    def __init__(self, gate: Gate = Gate()) -> None:  # noqa: B008
        self._gate = gate
        self._counts: Counter[Kind] = Counter()
        self._kept: dict[Kind, list[Finding]] = {kind: [] for kind in Kind}
        self._told: set[tuple[Kind, str]] = set()

    @property
    def counts(self) -> Counter[Kind]:
        """Count the findings of each kind that is not ignored."""
        return Counter({k: n for k, n in self._counts.items() if k.label not in self._gate.ignore})

    def add(self, kind: Kind, file: str, page: str = "", detail: str = "") -> None:
        if kind in _TOLD_ONCE:
            if (kind, detail) in self._told:
                return
            self._told.add((kind, detail))
        self._counts[kind] += 1
        if len(kept := self._kept[kind]) < KEPT and kind.label not in self._gate.ignore:
            texts = (text[: 2 * limits.URL_LENGTH] for text in (file, page, detail))
            kept.append(Finding(kind, *texts))

    def saved(self) -> Saved:
        return {
            kind.name: (number, [each[1:] for each in self._kept[kind]])
            for kind, number in self._counts.items()
        }

    def restore(self, saved: Saved) -> None:
        for name, (number, kept) in saved.items():
            for texts in kept:
                self.add(Kind[name], *texts)
            self._counts[Kind[name]] += number - len(kept)

    @property
    def failures(self) -> int:
        return sum(
            number for kind, number in self.counts.items() if self._severity(kind) == "error"
        )

    def verdict(
        self, subject: str, facts: dict[str, Any] | None = None, closing: str = ""
    ) -> Verdict:
        """`subject` says what was looked at, and `facts` go into the JSON beside the findings."""
        notes = self.counts.total() - self.failures
        dropped = self._counts.total() - self.counts.total()
        ignored = f", {dropped:,} ignored" if dropped else ""
        counts = f"{count(self.failures, 'error')}, {count(notes, 'note')}{ignored}"
        summary = f"{subject}: {counts}. {closing}".rstrip()
        head = {"ok": not self.failures, "summary": summary, **(facts or {})}
        return Verdict("\n".join([*self._lines(), summary]), head | self._as_json())

    def _severity(self, kind: Kind) -> str:
        return "error" if kind.label in self._gate.fail else kind.value.severity

    def _as_json(self) -> dict[str, Any]:
        counts = self.counts
        return {
            "counts": {kind.label: counts[kind] for kind in Kind if counts[kind]},
            "findings": [
                {
                    "kind": kind.label,
                    "severity": self._severity(kind),
                    "file": finding.file,
                    "page": finding.page or None,
                    "problem": kind.value.problem,
                    "detail": finding.detail or None,
                    "remedy": kind.value.remedy,
                }
                for kind, kept in self._kept.items()
                for finding in kept
            ],
        }

    def _lines(self) -> list[str]:
        """Tell each kind once, with its first few findings."""
        lines = []
        for kind, kept in self._kept.items():
            if kept:
                lines.append(f"{self._severity(kind)}: {kind.value.problem} [{kind.label}]")
                lines += [f"  {finding}" for finding in kept[:SHOWN]]
                if self.counts[kind] > SHOWN:
                    lines.append(f"  ... and {self.counts[kind] - SHOWN:,} more")
                lines.append(f"    {kind.value.remedy}")
        return lines
