"""Reads the last deployment, from its host or a folder, and keeps a copy of it in the store.

A run starts a new history only on positive evidence that there is none. An outage that passed for
a first run would erase every date.
"""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from io import BytesIO
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pagedeck_tasks.base.blobs import Blob, Blobs
from pagedeck_tasks.base.dates import AHEAD, format_time
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, InvalidValue, few, os_errors
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.store import Record, Store, StoredBlobs
from pagedeck_tasks.base.urls import file_name_of, names_serving, origin_in, stem
from pagedeck_tasks.base.workers import in_processes
from pagedeck_tasks.config.model import DEPLOYED, Config, Tree, history_name
from pagedeck_tasks.network.bodies import unpack
from pagedeck_tasks.network.options import Options, default_options
from pagedeck_tasks.plan.xml import history_mark
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile
from pagedeck_tasks.state.discovery import Discovery, RemoteDiscovery
from pagedeck_tasks.state.history import (
    NEXT_HISTORY,
    Deployed,
    History,
    HistoryPart,
    Main,
    NewerVersion,
    described,
    pack,
    read_main,
    read_part,
    refuse_future,
)
from pagedeck_tasks.state.model import Row

if TYPE_CHECKING:
    from pagedeck_tasks.network.server import Answer, Server, Servers

OwnPages = Callable[[Tree], dict[str, str | None]]
"""Gives the addresses of a few of a tree's pages, each with its title if it is a built page."""

_QUICK_TIMEOUT = 2.0
_REMEDY = (
    "Nothing was written, so no date is lost. Try again later, or correct `build.history`. "
    "A protected or filtered host needs a header in PAGEDECK_HEADER. "
    "If the site was never deployed, or to start a new history, add `history=fresh` to one run."
)


class Unreachable(InputError):
    """The host did not answer, or not as a working copy of the site would."""


class _TooNew(InputError):
    """A later release wrote the history."""


_COPY = Record("deployment", Deployed)


def last_deployed(config: Config, store: Store) -> Deployed:
    """Return the copy in the store. Without one, go by the history in the output folder."""
    if copy := _stored_copy(config, store):
        return copy
    histories = {}
    for tree in config.trees:
        with suppress(InputError):
            built = Deployment(tree.folder, config.sitemap.index_name, None, config.root)
            if history := built.history(Blobs(), []):
                histories[tree.folder] = history
    return Deployed(histories)


def refresh_copy(
    config: Config, store: Store, own_pages: OwnPages, may_be_offline: bool, is_fresh: bool
) -> str:
    """Read the deployment again. Return a remark on a first run, or if the old copy has to do."""
    last, options = _stored_copy(config, store), default_options()
    if may_be_offline := may_be_offline and last is not None and not is_fresh:
        options = options._replace(timeout=_QUICK_TIMEOUT, retries=0)
    blobs, copy, started = StoredBlobs(store), Deployed({}, {}, _places(config)), []
    # What is deployed is usually what the last run read or built.
    histories = (
        h for each in (last, store.load(NEXT_HISTORY)) if each for h in each.histories.values()
    )
    known = [part for each in histories for part in each.parts if blobs.are_intact([part.packed])]
    try:
        with deployments(config, options) as by_tree:
            for tree, deployment in by_tree.items():
                with _unless(is_fresh):
                    if history := deployment.history(blobs, known):
                        copy.histories[tree.folder] = history
                        continue
                started.append(deployment.place)
                with _unless(is_fresh):
                    files = deployment.sitemaps(blobs, config.sitemap.external, is_fresh)
                    copy.sitemaps[tree.folder] = files
                    if not (files or is_fresh):
                        deployment.require_own_pages(partial(own_pages, tree))
    except InputError as error:
        if may_be_offline and isinstance(error, Unreachable):
            return (
                f"{error.faults[0].on_one_line().rstrip('. ')}. This build uses the last copy of "
                "the history. Run `doit --continue` before you deploy it."
            )
        raise error.with_remedy(_REMEDY) from None
    if is_fresh and not started:
        problem = "is given, but the deployed history can be read"
        remedy = "Remove it from the command: during an outage it would erase every date."
        raise InputError("history=fresh", problem, remedy)
    store.must_save(_COPY, copy)
    return f"There is no history at {few(started)}, so this build starts one." if started else ""


@contextmanager
def _unless(is_fresh: bool) -> Iterator[None]:
    """`history=fresh` passes over what cannot be read."""
    try:
        yield
    except InputError as error:
        if not is_fresh or isinstance(error, _TooNew):
            raise


def _stored_copy(config: Config, store: Store) -> Deployed | None:
    copy = store.load(_COPY)
    if copy is None or copy.places != _places(config):
        return None
    return copy if StoredBlobs(store).are_intact(copy.blobs()) else None


def _places(config: Config) -> str:
    return " ".join(f"{tree.folder} {place_of(config, tree)}" for tree in config.trees)


def place_of(config: Config, tree: Tree) -> str:
    """Return the URL or folder of a tree's deployment. A URL stands for `outDir`'s tree alone."""
    history = config.history or DEPLOYED
    if history == DEPLOYED or "://" in history:
        return history if history != DEPLOYED and config.is_main(tree) else tree.base_url
    inner = os.path.relpath(config.at(tree.folder), config.at(config.out_dir))
    return os.path.normpath(os.path.join(history, inner)).replace(os.sep, "/")


def own_origins(config: Config) -> list[str]:
    """Return the hosts that may get the header from the environment."""
    places = (place for t in config.trees for place in (t.base_url, place_of(config, t)))
    return [origin_in(f"{place}/") for place in places if "://" in place]


@contextmanager
def deployments(config: Config, options: Options) -> Iterator[dict[Tree, "Deployment"]]:
    places, index = {t: place_of(config, t) for t in config.trees}, config.sitemap.index_name
    with ExitStack() as stack:
        servers = None
        if any("://" in place for place in places.values()):
            from pagedeck_tasks.network.server import Servers

            options = options._replace(own=own_origins(config), is_uncached=True)
            servers = stack.enter_context(closing(Servers(options)))
        yield {t: Deployment(place, index, servers, config.root) for t, place in places.items()}


class Deployment:
    """The files of one tree's deployment, at a URL or in a folder below `root`."""

    def __init__(self, place: str, index: str, servers: "Servers | None", root: str = "") -> None:
        self.place, self._index, self._name = place, index, history_name(index)
        self._servers, self._folder = servers if "://" in place else None, os.path.join(root, place)
        self.main_bytes = b""
        """The main file as it was last read."""
        self._unclear: Diagnostic | None = None
        """An answer that stood for a missing file, but was not a plain "not found"."""

    def main(self) -> Main | None:
        """Return the history's main file, or None if the deployment does not have that."""
        layers = self.read(self._name, is_optional=True)
        self.main_bytes = layers[-1] if layers else b""
        with _parsing(f"{self.place}/{self._name}"):
            return read_main(layers[-1]) if layers else None

    def history(self, blobs: Blobs, known: list[HistoryPart]) -> History | None:
        """The `known` parts are not read again."""
        if (main := self.main()) is None:
            return None
        with _parsing(f"{self.place}/{self._name}"):
            dates = (each[1] for each in (*main.changes, *main.sitemaps.values()))
            refuse_future(dates, _latest_time())
        parts = {part.digest: part for part in known}
        new = [self._part_file(each.digest) for each in main.parts if each.digest not in parts]
        for part in (in_processes if new[2:] else map)(partial(_checked_part, blobs), new):
            parts[part.digest] = part
        return History(main.text(), [parts[each.digest] for each in main.parts])

    def changed_rows(self, main: Main, numbers: set[int]) -> Iterator[Row]:
        """Yield the rows whose latest change is one of these."""
        for part in (part for part in main.parts if numbers and part.change >= min(numbers)):
            blobs = Blobs()
            rows = _checked_part(blobs, self._part_file(part.digest)).load(blobs).rows()
            yield from (row for row in rows if row[-1] in numbers)

    def sitemaps(self, blobs: Blobs, external: Collection[str], is_fresh: bool) -> dict[str, Blob]:
        """Return the live sitemaps, if they list anything."""
        with TemporaryDirectory() as scratch:
            found: Discovery
            if self._servers:
                found = RemoteDiscovery(self._servers, scratch, external)
                found.add_copy(self.place, f"{self.place}/{self._index}")
            else:
                (found := Discovery(external)).add_path(self._folder)
            if history_mark(self._name).encode() in found.comments and not is_fresh:
                problem = f"is missing, though {self._index} shows that it was deployed"
                raise Unreachable.of(
                    self._unclear or Diagnostic(f"{self.place}/{self._name}", problem)
                )
            files, state = {}, found.state
            for document in state.documents if any(state) else ():
                with state.reading(document.name):
                    files[document.name] = blobs.put(document.data())
        # A malformed file stays so, but a host that fails may give the dates next time.
        if unread := [each for each in state.unread if each.kind == Kind.UNREADABLE]:
            raise Unreachable.of(*(Diagnostic(each.place, each.problem) for each in unread))
        return files

    def require_own_pages(self, own_pages: Callable[[], dict[str, str | None]]) -> None:
        """Raise unless the site itself is there, and plainly has neither a history nor an index."""
        index = self._index
        if not self._unclear and self.read(index, is_optional=True):
            raise Unreachable(f"{self.place}/{index}", "is not a sitemap with a URL")
        if self._unclear:
            raise Unreachable.of(self._unclear)
        pages = own_pages()
        if not (self._serves_any(pages) if self._servers else self._holds_any(pages)):
            problem = "has no history and no sitemap, and none of this site's pages"
            example = f", such as {next(iter(pages))}" if pages else ""
            raise Unreachable(self.place, problem + example)

    def read(self, name: str, is_optional: bool = False) -> list[bytes]:
        """Return a file's bytes and each decompressed layer, or nothing if it is missing."""
        data = self._bytes(name, is_optional)
        return [] if data is None else _layers(f"{self.place}/{name}", data)

    def _bytes(self, name: str, is_optional: bool) -> bytes | None:
        place = f"{self.place}/{name}"
        data = self._from_host(place, is_optional) if self._servers else self._from_folder(name)
        if data is None and not is_optional:
            raise InputError(place, "is missing")
        return data

    def _part_file(self, digest: str) -> tuple[str, str, bytes]:
        name = history_name(self._index, digest)
        return f"{self.place}/{name}", digest, self._bytes(name, False) or b""

    def _from_folder(self, name: str) -> bytes | None:
        if not os.path.isdir(self._folder):
            raise InputError(self.place, "is not a folder")
        with os_errors("read", f"{self.place}/{name}"):
            return read_file(os.path.join(self._folder, name), limits.FILE_BYTES + 1)

    def _from_host(self, url: str, is_optional: bool) -> bytes | None:
        answer = self._get(url)
        with answer.body:
            if answer.status in (404, 410) and not answer.redirected_to:
                return None
            if not (answer.problem or answer.is_html):
                return answer.body.read()
            cause = answer.problem or "the answer is an HTML page"
            cause += f", after a redirect to {answer.redirected_to}" if answer.redirected_to else ""
            if "cf-mitigated" in answer.headers:
                cause += ", from Cloudflare's bot filter"
            fault = Diagnostic(url, f"cannot be read: {cause}")
            # A rule that moves the file elsewhere would also hide the history of this build.
            is_moved = url.rpartition("/")[2] in answer.redirected_to
            if is_moved or not (is_optional and self._server.answers_all_alike(answer, self.place)):
                raise Unreachable.of(fault)
        self._unclear = self._unclear or fault
        return None

    def _serves_any(self, pages: dict[str, str | None]) -> bool:
        """A notice is the same at every address, and does not have a page's own title."""
        made_up = self._get(f"{self.place}/{os.urandom(12).hex()}/").title
        for address, own_title in pages.items():
            answer = self._get(url := self.place + (address or "/"))
            is_there = not answer.problem and stem(answer.redirected_to or url) == stem(url)
            if (
                is_there
                and answer.title != made_up
                and (answer.title or "").startswith(own_title or "")
            ):
                return True
        return False

    def _holds_any(self, pages: dict[str, str | None]) -> bool:
        names = (name for address in pages for name in names_serving(file_name_of(address[1:])))
        return any(os.path.isfile(os.path.join(self._folder, name)) for name in names)

    @property
    def _server(self) -> "Server":
        assert self._servers, "only a host has a server"
        return self._servers[origin_in(f"{self.place}/")]

    def _get(self, url: str) -> "Answer":
        if answer := next(self._server.get_all([url], limits.FILE_BYTES, follow=True), None):
            return answer
        raise Unreachable(url, "cannot be read: the time ran out")


def _checked_part(blobs: Blobs, file: tuple[str, str, bytes]) -> HistoryPart:
    place, digest, data = file
    *packed, text = _layers(place, data)
    with _parsing(place):
        rows = read_part(text, digest, _latest_time())
    return described(digest, rows.key, rows.change, blobs.put(packed[-1] if packed else pack(text)))


def _layers(place: str, data: bytes) -> list[bytes]:
    try:
        layers = unpack(BytesIO(data), limits.FILE_BYTES)
    except UnreadableFile as error:
        raise InputError(place, f"is damaged: {error.finding.problem}") from None
    if any(len(layer) > limits.FILE_BYTES for layer in layers):
        raise InputError(place, f"is over {limits.FILE_BYTES:,} bytes")
    return layers


def _latest_time() -> str:
    return format_time(datetime.now(UTC) + AHEAD)


@contextmanager
def _parsing(place: str) -> Iterator[None]:
    try:
        yield
    except InvalidValue as bad:
        error = _TooNew if isinstance(bad, NewerVersion) else InputError
        raise error.of(bad.at(place)) from None
