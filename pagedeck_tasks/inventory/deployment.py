"""Reads the files of a tree's last deployment, from its host or from a folder."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from io import BytesIO
from typing import TYPE_CHECKING

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, InvalidValue, os_errors
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.urls import origin_in
from pagedeck_tasks.config.model import DEPLOYED, Config, Tree, history_name
from pagedeck_tasks.network.bodies import unpack
from pagedeck_tasks.network.options import Options
from pagedeck_tasks.pages.history import Row
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import UnreadableFile
from pagedeck_tasks.sources.history.format import Main, NewerVersion, read_main, read_part

if TYPE_CHECKING:
    from pagedeck_tasks.network.server import Servers


class Unreachable(InputError):
    """The host did not answer, or answered with an error."""


class TooNew(InputError):
    """A later release wrote the history."""


class Deployment:
    def __init__(self, config: Config, tree: Tree, servers: "Servers | None") -> None:
        assert config.sitemap, "there is no history without [build.sitemap]"
        self.place, self.servers = place_of(config, tree), servers
        self._sitemap, self._root = config.sitemap, config.root

    @property
    def is_folder(self) -> bool:
        return "://" not in self.place

    def main(self) -> Main | None:
        """Return the history's main file, or None if the deployment is readable and has none."""
        name = history_name(self._sitemap)
        layers = self.read(name, is_optional=True)
        with self._parsing(name):
            return read_main(layers[-1]) if layers else None

    def part(self, digest: str) -> tuple[list[bytes], list[Row]]:
        """Return a part's bytes, from the most compressed to the plain text, and its rows."""
        name = history_name(self._sitemap, digest)
        layers = self.read(name)
        with self._parsing(name):
            return layers, read_part(layers[-1], digest)

    def read(self, name: str, is_optional: bool = False) -> list[bytes]:
        """Return a file's bytes and each decompressed layer, or nothing if it is missing."""
        place = f"{self.place}/{name}"
        try:
            layers = self._from_folder(name) if self.is_folder else self._from_host(place)
        except UnreadableFile as error:
            raise InputError(Diagnostic(place, f"is damaged: {error.finding.problem}")) from None
        if not (layers or is_optional):
            raise InputError(Diagnostic(place, "is missing"))
        if any(len(layer) > limits.FILE_BYTES for layer in layers):
            raise InputError(Diagnostic(place, f"is over {limits.FILE_BYTES:,} bytes"))
        return layers

    def _from_folder(self, name: str) -> list[bytes]:
        folder = os.path.join(self._root, self.place)
        if not os.path.isdir(folder):
            raise InputError(Diagnostic(self.place, "is not a folder"))
        with os_errors("read", f"{self.place}/{name}"):
            data = read_file(os.path.join(folder, name), limits.FILE_BYTES + 1)
        return [] if data is None else unpack(BytesIO(data), limits.FILE_BYTES)

    def _from_host(self, url: str) -> list[bytes]:
        assert self.servers, "a host is read through servers"
        server = self.servers[origin_in(url)]
        answer = next(server.get_all([url], limits.FILE_BYTES, follow=True), None)
        if answer and server.is_missing(answer, self.place):
            return []
        if not answer or answer.problem:
            cause = answer.problem if answer else "the time ran out"
            if answer and answer.redirected_to:
                cause += f", to {answer.redirected_to}"
            raise Unreachable(Diagnostic(url, f"cannot be read: {cause}"))
        with answer.body:
            return unpack(answer.body, limits.FILE_BYTES)

    @contextmanager
    def _parsing(self, name: str) -> Iterator[None]:
        try:
            yield
        except InvalidValue as bad:
            error = TooNew if isinstance(bad, NewerVersion) else InputError
            raise error(bad.fault._replace(place=f"{self.place}/{name}")) from None


def place_of(config: Config, tree: Tree) -> str:
    """Return the URL or folder of a tree's deployment. A URL stands for `outDir`'s tree alone."""
    history = config.history or DEPLOYED
    if history == DEPLOYED or "://" in history:
        is_main = tree.folder == config.out_dir or len(config.trees) == 1
        return history if history != DEPLOYED and is_main else tree.base_url
    inner = os.path.relpath(config.at(tree.folder), config.at(config.out_dir))
    return os.path.normpath(os.path.join(history, inner)).replace(os.sep, "/")


@contextmanager
def deployments(config: Config, options: Options) -> Iterator[dict[Tree, Deployment]]:
    if not any("://" in place_of(config, tree) for tree in config.trees):
        yield {tree: Deployment(config, tree, None) for tree in config.trees}
        return
    from pagedeck_tasks.network.server import Servers

    # A cached copy would hide the latest deployment.
    headers = [("Cache-Control", b"no-cache"), *options.headers]
    with closing(Servers(options._replace(headers=headers))) as servers:
        yield {tree: Deployment(config, tree, servers) for tree in config.trees}
