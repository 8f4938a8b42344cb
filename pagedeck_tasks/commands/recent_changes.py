"""Queues the recent changes of the deployed history, for `doit notify`."""

from collections.abc import Iterator

from pagedeck_tasks.base.dates import clock, format_time
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, os_errors
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.commands.outbox import Outbox
from pagedeck_tasks.config.model import Config, Tree, history_name
from pagedeck_tasks.inventory.deployment import Deployment, deployments
from pagedeck_tasks.network.options import Options
from pagedeck_tasks.pages.history import RECENT
from pagedeck_tasks.sources.history.format import Main

_WITHOUT_RECORD = 2
"""A run that does not know what was sent takes the latest change, and the one before it."""


def queue_recent_changes(config: Config, outbox: Outbox, options: Options) -> None:
    assert config.index_now, "there is nothing to send without [build.indexNow]"
    now, urls, taken, key = clock(), dict[str, str](), list[str](), config.index_now.key
    try:
        with deployments(config, options) as by_tree:
            for tree, deployment in by_tree.items():
                if deployment.is_folder:
                    _require_latest(config, tree, deployment)
                main = _main_of(tree, deployment)
                changes = {f"{tree.host} {c.number} {c.time}": c for c in main.history([]).changes}
                is_known = any(name.startswith(f"{tree.host} ") for name in outbox.taken)
                names = list(changes) if is_known else list(changes)[-_WITHOUT_RECORD:]
                new = [changes[name] for name in names if name not in outbox.taken]
                times = {each.number: each.time for each in new if each.is_recent(now)}
                urls.update(_urls(deployment, main, times))
                taken += changes
                if deployment.read(f"{key}.txt")[-1].strip() != key.encode():
                    raise InputError(Diagnostic(tree.url(f"{key}.txt"), "does not hold the key"))
    except InputError as error:
        remedy = "Nothing was sent. Run it again once the site is deployed."
        raise InputError(*(f._replace(remedy=f.remedy or remedy) for f in error.faults)) from None
    outbox.add_recent(urls, taken, format_time(now - RECENT))


def _require_latest(config: Config, tree: Tree, deployment: Deployment) -> None:
    """An upload does not update a folder, so it may still hold the deployment before."""
    assert config.sitemap, "there is no history without [build.sitemap]"
    name = history_name(config.sitemap)
    with os_errors("read", tree.file(name)):
        built = read_file(config.at(tree.file(name)))
    if built and built not in deployment.read(name, is_optional=True):
        remedy = "Nothing was sent. After the upload, copy the deployed files there."
        problem = f"does not hold the build that is in {tree.folder}"
        raise InputError(Diagnostic(deployment.place, problem, remedy))


def _main_of(tree: Tree, deployment: Deployment) -> Main:
    if (main := deployment.main()) is None:
        raise InputError(Diagnostic(deployment.place, "has no history"))
    if main.url != tree.base_url:
        problem = f"has the history of {main.url[:200]!r}, and this site is at {tree.base_url}"
        raise InputError(Diagnostic(deployment.place, problem, "Do not notify for a preview."))
    return main


def _urls(deployment: Deployment, main: Main, times: dict[int, str]) -> Iterator[tuple[str, str]]:
    """Yield the URLs of these changes, each with its time."""
    for part in main.parts:
        if times and part.change >= min(times):
            rows = deployment.part(part.digest)[1]
            yield from ((main.url + r.address, times[r.change]) for r in rows if r.change in times)
