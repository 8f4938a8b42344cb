"""The bytes of one sitemap, read from a file or rendered from a plan."""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from io import BytesIO
from typing import NamedTuple

from pagedeck_tasks.inventory.crawl import open_file
from pagedeck_tasks.network.bodies import Body, unpack
from pagedeck_tasks.plan.xml import MARK_START
from pagedeck_tasks.protocol import limits

_MARK = re.compile(re.escape(MARK_START).encode() + rb"(\S+) -->")
_START = 4096
_CHUNK = 1 << 18


class Document(NamedTuple):
    name: str
    """The path or URL that messages give."""
    size: int
    open: Callable[[], AbstractContextManager[Body]]

    @classmethod
    def on_disk(cls, name: str, path: str) -> "Document":
        size = os.path.getsize(path) if os.path.isfile(path) else 0
        return cls(name, size, partial(open_file, path))

    @classmethod
    def rendered(cls, name: str, size: int, render: Callable[[], bytes]) -> "Document":
        return cls(name, size, lambda: nullcontext(Body(BytesIO(render()))))

    def data(self) -> bytes:
        with self.open() as body:
            return unpack(body.stream, limits.FILE_BYTES)[-1]

    def start(self) -> bytes:
        with self.open() as body:
            start = body.stream.read(_START)
        return self.data()[:_START] if start.startswith(b"\x1f\x8b") else start

    def mark(self) -> str:
        """Return the name in the file's mark, or nothing if another tool wrote it."""
        found = _MARK.search(self.start())
        return found[1].decode(errors="replace") if found else ""

    def equals(self, other: "Document") -> bool:
        """Compare bytes. Two files that are cut short are not equal, so that both are reported."""
        with self.open() as one, other.open() as two:
            first = last = b""
            while chunk := one.stream.read(_CHUNK):
                if chunk != two.stream.read(_CHUNK):
                    return False
                first, last = first or chunk[:2], last[-256:] + chunk[-256:]
        return first == b"\x1f\x8b" or b"urlset>" in last[-256:]
