"""The queue of changed URLs. A URL stays in it until a search engine has accepted it."""

from collections.abc import Iterable
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import os_errors
from pagedeck_tasks.base.store import Record, Store
from pagedeck_tasks.inventory.compare import Difference, is_same_time
from pagedeck_tasks.inventory.inventory import Inventory
from pagedeck_tasks.publish.manifest import manifest_digest


class _Queue(NamedTuple):
    live: list[str] = []  # noqa: RUF012
    """Changes that are known to have been deployed."""
    expected: dict[str, str | None] = {}  # noqa: RUF012
    """Changes not yet deployed: each URL's new `lastmod`, or None if it will be removed."""
    build: str = ""
    """The digest of the manifest of the build that makes the expected changes."""
    recent: dict[str, str] = {}  # noqa: RUF012
    """URLs from the deployed history, each with the time of its change."""
    taken: list[str] = []  # noqa: RUF012
    """The history's changes that have been queued, and may have been sent."""


_OUTBOX = Record("outbox", _Queue)


class Outbox:
    def __init__(self, store: Store) -> None:
        self._store, queue = store, store.load(_OUTBOX)
        self.exists = queue is not None
        self._queue = queue or _Queue()

    @property
    def urls(self) -> list[str]:
        return sorted({*self._queue.live, *self._queue.expected, *self._queue.recent})

    @property
    def taken(self) -> list[str]:
        return self._queue.taken

    @property
    def expects_deployment(self) -> bool:
        return bool(self._queue.expected)

    def add_recent(self, urls: dict[str, str], taken: list[str], since: str) -> None:
        """Queue changes from the deployed history, and drop those from before a time."""
        recent = {url: time for url, time in (self._queue.recent | urls).items() if time >= since}
        self._save(self._queue._replace(recent=recent, taken=taken))

    def add(self, difference: Difference) -> None:
        """Expect the changes by which this build differs from what is deployed."""
        urls = difference.urls()
        expected: dict[str, str | None] = dict.fromkeys([*urls["removed"], *urls["moved"]])
        for url in (*urls["added"], *urls["redated"], *difference.moved.values()):
            expected[url] = difference.new[url].lastmod
        live = self._live_in(difference.before)
        self._save(
            self._queue._replace(live=live, expected=expected, build=manifest_digest(self._store))
        )

    def confirm(self, built: Inventory) -> None:
        """Record that the present build is deployed. Changes that it does not make are dropped."""
        is_expected = self._queue.build == manifest_digest(self._store)
        queue = self._queue
        live = sorted({*queue.live, *queue.expected}) if is_expected else self._live_in(built)
        self._save(queue._replace(live=live, expected={}, build=""))

    def remove(self, urls: Iterable[str]) -> None:
        gone, queue = set(urls), self._queue
        recent = {url: time for url, time in queue.recent.items() if url not in gone}
        self._save(queue._replace(live=sorted(set(queue.live) - gone), recent=recent))

    def _live_in(self, deployed: Inventory) -> list[str]:
        entries, live = deployed.find(self._queue.expected), set(self._queue.live)
        for url, date in self._queue.expected.items():
            now = entries[url].lastmod if url in entries else None
            if now == date or (now and date and is_same_time(now, date)):
                live.add(url)
        return sorted(live)

    def _save(self, queue: _Queue) -> None:
        self._queue = queue
        with os_errors("written", self._store.file(_OUTBOX.name)):
            self._store.save(_OUTBOX, queue)
