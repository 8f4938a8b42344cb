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
        self._ignored = 0
        self.counts: Counter[Kind] = Counter()
        self._kept: dict[Kind, list[Finding]] = {kind: [] for kind in Kind}

    def add(self, kind: Kind, file: str, page: str = "", detail: str = "") -> None:
        if self._gate.ignore and kind.label in self._gate.ignore:
            self._ignored += 1
            return
        self.counts[kind] += 1
        if self.counts[kind] <= KEPT:
            texts = (text[: 2 * limits.URL_LENGTH] for text in (file, page, detail))
            self._kept[kind].append(Finding(kind, *texts))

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
        ignored = f", {self._ignored:,} ignored" if self._ignored else ""
        counts = f"{count(self.failures, 'error')}, {count(notes, 'note')}{ignored}"
        summary = f"{subject}: {counts}. {closing}".rstrip()
        head = {"ok": not self.failures, "summary": summary, **(facts or {})}
        return Verdict("\n".join([*self._lines(), summary]), head | self._as_json())

    def _severity(self, kind: Kind) -> str:
        return "error" if kind.label in self._gate.fail else kind.value.severity

    def _as_json(self) -> dict[str, Any]:
        return {
            "counts": {kind.label: self.counts[kind] for kind in Kind if self.counts[kind]},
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
