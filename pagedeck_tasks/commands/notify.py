"""`doit notify` submits the URLs that a deployment has changed to search engines, by IndexNow."""

import json
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.text import count
from pagedeck_tasks.base.urls import origin_in
from pagedeck_tasks.commands.diff.diff import built_files
from pagedeck_tasks.commands.outbox import Outbox
from pagedeck_tasks.commands.recent_changes import queue_recent_changes
from pagedeck_tasks.config.model import Config, IndexNow
from pagedeck_tasks.network.bodies import digests_of, unpack
from pagedeck_tasks.network.options import Options
from pagedeck_tasks.network.server import BudgetExhausted, Server, Servers
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import UnreadableFile
from pagedeck_tasks.publish.manifest import MANIFEST, read_manifest, rows_of

_STATUSES = {
    200: "accepted",
    202: "accepted, and the key is yet to be verified",
    400: "the request is malformed",
    403: "the key file was not found, or the key is not yet verified",
    422: "a URL is not of that host, or the key does not fit the protocol",
    429: "too many requests, so slow down",
}


def notify(config: Config, store: Store, options: Options, is_dry: bool) -> None:
    if config.index_now is None:
        remedy = "Add that table, with a `key` and an `endpoint`."
        raise InputError(Diagnostic(config.file, "has no [build.indexNow]", remedy))
    outbox = Outbox(store._replace(read_only=is_dry))
    if not (outbox.exists or config.history):
        remedy = (
            'Set history = "deployed" under [build]. Or run `doit diff --against deployed` '
            "before the deployment, and keep .pagedeck/."
        )
        raise InputError(Diagnostic("notify", "has no diff to send", remedy))
    if outbox.expects_deployment or not config.history:
        if outbox.urls and not is_dry:
            with closing(Servers(options)) as servers:
                if faults := list(_undeployed(config, config.index_now, store, servers)):
                    raise InputError(*faults)
        outbox.confirm(built_files(config, list(config.trees)))
    if config.history:
        queue_recent_changes(config, outbox, options)
    batches = list(_batches(config, config.index_now, outbox.urls))
    if outside := set(outbox.urls).difference(*(batch["urlList"] for batch in batches)):
        print(f"Left out {count(len(outside), 'URL')} that no key file of this site covers.")
        outbox.remove(outside)
    if not batches:
        print("There is nothing to send.")
    elif is_dry:
        for batch in batches:
            print(f"Would send to {config.index_now.endpoint}:\n{json.dumps(batch, indent=2)}")
    else:
        _send(config.index_now.endpoint, batches, outbox, options)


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


def _undeployed(
    config: Config, index_now: IndexNow, store: Store, servers: Servers
) -> Iterator[Diagnostic]:
    """Yield a fault for each undeployed file. If notified early, a crawler fetches old pages."""
    manifest = read_manifest(store)
    remedy = "Nothing was sent. Deploy this build, then run it again."
    for tree in config.trees:
        if not manifest or not (rows := rows_of(tree, [*manifest.indexes, *manifest.sitemaps])):
            raise InputError(
                Diagnostic(
                    store.file(MANIFEST), f"has no file of {tree.host}", "Run `doit sitemap`."
                )
            )
        urls = [tree.url(f"{index_now.key}.txt"), *rows]
        openers = servers[tree.origin].open_all(urls)
        for url in urls:
            if (opener := next(openers, None)) is None:
                raise InputError(Diagnostic(url, "was not read, since the budget ran out", remedy))
            try:
                with opener() as body:
                    layers = unpack(body.stream, limits.FILE_BYTES)
            except UnreadableFile as error:
                yield Diagnostic(url, f"is not deployed ({error.finding.problem})", remedy)
                continue
            if url in rows and rows[url]["blake3"] not in digests_of(layers):
                yield Diagnostic(url, "is not this build's", remedy)
            elif url not in rows and layers[-1].strip() != index_now.key.encode():
                yield Diagnostic(url, "does not hold the key", remedy)


def _send(endpoint: str, batches: list[dict[str, Any]], outbox: Outbox, options: Options) -> None:
    # Neither --via nor --header is meant for the search engine.
    with closing(Servers(options._replace(via="", headers=[]))) as servers:
        for at, batch in enumerate(batches):
            what = f"{count(len(batch['urlList']), 'URL')} of {batch['host']}"
            is_accepted, outcome = _post(servers[origin_in(endpoint)], endpoint, batch)
            if not is_accepted:
                left = count(sum(len(each["urlList"]) for each in batches[at:]), "URL")
                remedy = f"Run `doit notify` again later: it sends only the {left} left."
                problem = f"did not take {what}: {outcome}{servers.budget.held_by}"
                raise InputError(Diagnostic(endpoint, problem, remedy))
            outbox.remove(batch["urlList"])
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
