"""The state that our tasks share during one doit command, in its main process."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from doit import get_var
from doit.exceptions import InvalidTask

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.text import nearest, shown
from pagedeck_tasks.config.model import NO, YES, fold, shrink_word
from pagedeck_tasks.site import Site
from pagedeck_tasks.tasks.actions import NOT_DEPLOYABLE
from pagedeck_tasks.tasks.doit_internals import Status, Task, selected
from pagedeck_tasks.tasks.locking import lock_for_run
from pagedeck_tasks.tasks.machine_output import reserve_stdout


@dataclass
class Progress:
    """A shared object, so that it is current when a later task is sent to a worker."""

    unbuilt: set[str]
    """The locales whose files are not yet known to be correct."""
    may_write: bool = False
    """Whether the survey has been made, and has not refused the whole run."""
    is_refused: bool = False


def is_yes(variable: str) -> bool:
    return str(get_var(variable)).lower() in YES


class Run:
    def __init__(self, site: Site, after: list[str]) -> None:
        self.site = site
        self.after = after
        self.selected: set[str] = set()
        self.progress = Progress(set(site.config.locales))
        self._lock: object = None

    @property
    def shrink(self) -> list[str]:
        """Return the locales whose losses `shrink=` accepts."""
        codes = {fold(code): code for code in self.site.config.locales}
        words = [word for word in fold(get_var("shrink") or "").replace(" ", "").split(",") if word]
        if len(words) == 1 and words[0] in (*YES, *NO):
            if words[0] not in codes:
                return list(codes.values()) if words[0] in YES else []
            other = "true` for all" if words[0] in YES else "false` for none"
            remedy = f"Write `shrink={shrink_word(words[0])}` for that locale, or `shrink={other}."
            problem = f"{shown(words[0])} is ambiguous, since it is also a locale's code"
            raise InvalidTask(str(Diagnostic("shrink", problem, remedy)))
        words = [word.removeprefix("locale:") for word in words]
        for word in (word for word in words if word not in codes):
            remedy = f"Give yes, or locales as in shrink=de,fr. {nearest(word, codes.values())}"
            raise InvalidTask(str(Diagnostic("shrink", f"{shown(word)} is not a locale", remedy)))
        return [codes[word] for word in words]

    @property
    def starts_history(self) -> bool:
        if (word := get_var("history")) not in (None, "fresh"):
            remedy = "Write `history=fresh` to start a new one. Its place is set in the config."
            raise InvalidTask(
                str(Diagnostic("history", f"{shown(word)} is not understood", remedy))
            )
        return word is not None

    def status(self, look: Callable[[Task], str]) -> dict[str, list[Status]]:
        """Return a task's `uptodate`, in which `look(task)` says why it must run, if it must."""
        return {"uptodate": [Status(partial(self._check_status, look))]}

    def _check_status(self, look: Callable[[Task], str], task: Task, tasks: dict[str, Task]) -> str:
        # An index's status is checked before the `after` tasks run, so the lock covers them too.
        if not self._lock:
            self.selected = selected(tasks)
            reserve_stdout(tasks.values())
            sys.excepthook = partial(_quiet_on_interrupt, sys.excepthook)
            self._lock = lock_for_run(self.site.store, tasks, self.selected)
        return look(task)


def _quiet_on_interrupt(usual: Callable[..., object], kind: type, *rest: object) -> None:
    if kind is KeyboardInterrupt:
        print(f"\nInterrupted. {NOT_DEPLOYABLE}", file=sys.stderr)
    else:
        usual(kind, *rest)
