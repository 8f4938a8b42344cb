"""`doit notify` submits the URLs that a deployment has changed to search engines, by IndexNow.

It records the version of each recently changed URL that the engines last heard of, and sends a URL
whose deployed version is another. So a URL that was not accepted is sent again by the next run.
"""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.dates import clock, format_time, moment_of
from pagedeck_tasks.base.diagnostics import InputError, count, os_errors
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.store import Record, Store
from pagedeck_tasks.base.urls import origin_in
from pagedeck_tasks.config.model import Config, IndexNow, Tree
from pagedeck_tasks.network.bodies import digests_of
from pagedeck_tasks.network.options import Options
from pagedeck_tasks.network.server import BudgetExhausted, Server, Servers
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.publish.records import MANIFEST, read_manifest, rows_of
from pagedeck_tasks.state.delta import Delta
from pagedeck_tasks.state.deployment import Deployment, deployments
from pagedeck_tasks.state.discovery import built_files
from pagedeck_tasks.state.history import Main
from pagedeck_tasks.state.model import Entry

_STATUSES = {
    200: "accepted",
    202: "accepted, and the key is yet to be verified",
    400: "the request is malformed",
    403: "the key file was not found, or the key is not yet verified",
    422: "a URL is not of that host, or the key does not fit the protocol",
    429: "too many requests, so slow down",
}
_WITHOUT_RECORD = 2
"""A run that does not know what was sent takes the latest change, and the one before it."""
_PAUSE = 3.0
_ABSENT = "absent"

_Versions = dict[str, str]
"""A URL's version is the number and time of its change in the history, or else its `lastmod`."""


class _Announced(NamedTuple):
    versions: _Versions
    confirmed: list[str] = []
    """The digests of the built histories that were seen deployed."""


_BY_HISTORY = Record("announced", _Announced)
_BY_DIFF = Record("announced-dates", _Announced)


def expect_changes(store: Store, delta: Delta) -> None:
    """Without a history, record the deployed version of each URL that this build changes."""
    known, urls = (store.load(_BY_DIFF) or _Announced({})).versions, delta.urls()
    changed = (
        *urls["added"],
        *urls["removed"],
        *urls["redated"],
        *delta.moved,
        *delta.moved.values(),
    )
    versions = {url: _dated_version(delta.old.get(url)) for url in changed} | known
    store.must_save(_BY_DIFF, _Announced(versions))


def notify(config: Config, store: Store, options: Options, is_dry: bool) -> None:
    if (index_now := config.index_now) is None:
        remedy = "Add that table, with a `key` and an `endpoint`."
        raise InputError(config.file, "has no [build.indexNow]", remedy)
    store, record = store._replace(read_only=is_dry), _BY_HISTORY if config.history else _BY_DIFF
    try:
        with deployments(config, options) as by_tree:
            if config.history:
                last, deployed = _from_history(config, store.load(record), by_tree, options.wait)
            else:
                last, deployed = _from_files(config, store, {} if is_dry else by_tree)
            if config.history or (deployed and not is_dry):
                name = f"{index_now.key}.txt"
                for tree, deployment in by_tree.items():
                    if deployment.read(name)[-1].strip() != index_now.key.encode():
                        raise InputError(tree.url(name), "does not hold the key")
    except InputError as error:
        raise error.with_remedy("Nothing was sent. Deploy this build, then run it again.") from None
    unsent = {url for url, version in deployed.items() if version != last.versions.get(url)}

    def accept(urls: Iterable[str]) -> None:
        unsent.difference_update(urls)
        versions = {url: last.versions[url] for url in unsent if url in last.versions}
        if config.history:
            versions |= {url: own for url, own in deployed.items() if own and url not in unsent}
        store.must_save(record, last._replace(versions=versions))

    batches = list(_batches(config, index_now, sorted(unsent)))
    if outside := unsent.difference(*(batch["urlList"] for batch in batches)):
        print(f"Left out {count(len(outside), 'URL')} that no key file of this site covers.")
    accept(outside)
    if not batches:
        print("There is nothing to send.")
    for batch in batches if is_dry else ():
        print(f"Would send to {index_now.endpoint}:\n{json.dumps(batch, indent=2)}")
    for urls in _send(index_now.endpoint, [] if is_dry else batches, options):
        accept(urls)


def _from_history(
    config: Config, last: _Announced | None, by_tree: dict[Tree, Deployment], wait: float
) -> tuple[_Announced, _Versions]:
    """Return what the engines know, and the deployed versions. "" undoes a change."""
    known, confirmed = last or _Announced({})
    deployed, seen = dict[str, str](), list[str]()
    for tree, deployment in by_tree.items():
        main, digest = _await_history(config, tree, deployment, confirmed, wait)
        seen.append(digest)
        changes = {number: f"{number} {time}" for number, time in main.changes}
        live, oldest = set(changes.values()), min(changes, default=0)
        for url, version in known.items():
            # A change that has left the history, and not by its age, was rolled back.
            if tree.holds(url) and (version in live or int(version.split()[0]) >= oldest):
                deployed[url] = version if version in live else ""
        earlier = set() if last else set(list(changes)[:-_WITHOUT_RECORD])
        recent = {number for number, _ in main.recent(clock())}
        for _, _, address, *_, number in deployment.changed_rows(main, recent):
            deployed[main.url + address] = changes[number]
            if number in earlier:
                known[main.url + address] = changes[number]
    return _Announced(known, seen), deployed


def _await_history(
    config: Config, tree: Tree, deployment: Deployment, confirmed: list[str], wait: float
) -> tuple[Main, str]:
    """Return the deployed history once it is that of the build on disk, and the latter's digest.

    After a build has been `confirmed`, another history is a rollback or a later deployment.
    """
    name = config.sitemap.history_file()
    with os_errors("read", tree.file(name)):
        built = read_file(config.at(tree.file(name)))
    digest = blake3(built or b"").hexdigest()
    end = time.monotonic() + (wait if "://" in deployment.place else 0)
    while True:
        if (main := deployment.main()) and main.url != tree.base_url:
            problem = f"has the history of {main.url[:200]!r}, and this site is at {tree.base_url}"
            raise InputError(deployment.place, problem, "Do not notify for a preview.")
        is_awaited = built and digest not in confirmed
        if main and not (is_awaited and built != deployment.main_bytes):
            return main, digest
        if not is_awaited or (left := end - time.monotonic()) <= 0:
            break
        time.sleep(min(_PAUSE, left))
    if not built:
        raise InputError(deployment.place, "has no history")
    remedy = "After the upload, copy the deployed files there."
    if "://" in deployment.place:
        remedy = (
            f"If it was uploaded, a cache in front of the host still has the old {name}: purge "
            "that, and serve it with `Cache-Control: no-cache`. Then try again, or raise --wait."
        )
    problem = f"does not hold the build that is in {tree.folder}"
    raise InputError(deployment.place, problem, f"Nothing was sent. {remedy}")


def _from_files(
    config: Config, store: Store, by_tree: dict[Tree, Deployment]
) -> tuple[_Announced, _Versions]:
    """The built sitemaps give the versions, once they are seen to be deployed in these trees."""
    if (last := store.load(_BY_DIFF)) is None:
        remedy = (
            'Set history = "deployed" under [build]. Or run `doit diff --against deployed` '
            "before the deployment, and keep .pagedeck/."
        )
        raise InputError("notify", "has no diff to send", remedy)
    if not last.versions:
        return last, {}
    # If it is notified early, a crawler fetches the old pages.
    manifest = read_manifest(store)
    for tree, deployment in by_tree.items():
        if not manifest or not (rows := rows_of(tree, [*manifest.indexes, *manifest.sitemaps])):
            problem = f"has no file of {tree.host}"
            raise InputError(store.file(MANIFEST), problem, "Run `doit sitemap`.")
        for url, row in rows.items():
            if row["blake3"] not in digests_of(deployment.read(tree.name_at(url))):
                raise InputError(url, "is not this build's")
    entries = built_files(config, config.trees).find(last.versions)
    return last, {url: _dated_version(entries.get(url)) for url in last.versions}


def _dated_version(entry: Entry | None) -> str:
    """Tools format a time differently."""
    if entry is None:
        return _ABSENT
    return format_time(moment) if (moment := moment_of(entry.lastmod)) else entry.lastmod


def _batches(config: Config, index_now: IndexNow, urls: list[str]) -> Iterator[dict[str, Any]]:
    """Yield the request bodies. A key file covers its host, or only the base if there is one."""
    for tree in config.trees:
        start = tree.base_url.partition("//")[2]
        own = [url for url in urls if url.partition("//")[2].startswith(f"{start}/")]
        for at in range(0, len(own), limits.NOTIFIED_URLS):
            yield {
                "host": tree.origin.partition("//")[2],
                "key": index_now.key,
                "keyLocation": tree.url(f"{index_now.key}.txt"),
                "urlList": own[at : at + limits.NOTIFIED_URLS],
            }


def _send(endpoint: str, batches: list[dict[str, Any]], options: Options) -> Iterator[list[str]]:
    """Yield the URLs of each batch once it is accepted."""
    # Neither --via nor any header is meant for the search engine.
    with closing(Servers(options._replace(via="", headers=[], own=()))) as servers:
        for at, batch in enumerate(batches):
            what = f"{count(len(batch['urlList']), 'URL')} of {batch['host']}"
            is_accepted, outcome = _post(servers[origin_in(endpoint)], endpoint, batch)
            if not is_accepted:
                left = count(sum(len(each["urlList"]) for each in batches[at:]), "URL")
                remedy = f"Run `doit notify` again later: it sends only the {left} left."
                problem = f"did not take {what}: {outcome}{servers.budget.held_by}"
                raise InputError(endpoint, problem, remedy)
            yield batch["urlList"]
            print(f"Sent {what}: {outcome}.")


def _post(server: Server, endpoint: str, batch: dict[str, Any]) -> tuple[bool, str]:
    try:
        answer = server.post(endpoint, json.dumps(batch).encode())
    except BudgetExhausted:
        return False, "the budget ran out"
    answer.body.close()
    meaning = _STATUSES.get(
        answer.status, "the endpoint is failing, or is not an IndexNow endpoint"
    )
    is_accepted = answer.status in (200, 202) and not answer.transport_error
    return is_accepted, answer.transport_error or f"status {answer.status}, {meaning}"
