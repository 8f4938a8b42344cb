"""The `stamp` task, which goes before the sitemaps when both are asked for."""

from typing import Any

from doit.task import Task as DoitTask

from pagedeck_tasks.tasks import work
from pagedeck_tasks.tasks.actions import Task, acting
from pagedeck_tasks.tasks.run import Run, Status


class StampTask(DoitTask):  # type: ignore[misc]
    def __init__(self, run: Run, waiting: list[Task]) -> None:
        def judge(task: Task, _values: dict[str, Any]) -> str:
            task.may_shrink = run.may_shrink
            return "it compares every page with its stamp, on every run"

        super().__init__(
            "stamp",
            doc="date new and changed pages in config/lastmod.toml",
            task_dep=run.after,
            uptodate=[Status(run, judge)],
            **acting(work.stamp, run.project),
        )
        self._needs = [task.task_dep for task in waiting]

    def init_options(self, args: Any = None) -> Any:
        """doit gives `args` when it selects a task: the last moment to add to any `task_dep`."""
        for needs in self._needs if args is not None and self.options is None else ():
            needs.append(self.name)
        return super().init_options(args)
