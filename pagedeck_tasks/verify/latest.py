"""The latest verdict of `check` and of each tree's audit, kept for the report."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from pagedeck_tasks.dates import spell_time
from pagedeck_tasks.store.state import State
from pagedeck_tasks.verify.findings import Verdict


def keep_verdict(state: State, name: str, verdict: Verdict) -> None:
    state.cache(_note(name), verdict.json | {"at": spell_time(datetime.now(UTC))})


def latest_verdict(state: State, name: str) -> dict[str, Any] | None:
    verdict: dict[str, Any] | None = state.load(_note(name))
    return verdict


def _note(name: str) -> str:
    return f"findings-{quote(name, safe='@')}"
