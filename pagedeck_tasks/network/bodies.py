"""A file's bytes, from a server or from disk, which may be compressed."""

import re
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from gzip import BadGzipFile, GzipFile
from io import BytesIO
from typing import IO, NamedTuple

from blake3 import blake3

from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile

_HTML = re.compile(rb"<(?:!doctype\s+html|html|head|body)[\s>]", re.IGNORECASE)
_PROLOG_BYTES = 1 << 16
# A server may compress a .gz file again.
_GZIP_LAYERS = 2


class Body(NamedTuple):
    """A file's bytes, with any redirect or retry that was needed to get them."""

    stream: IO[bytes]
    redirected_to: str = ""
    retried: str = ""


Opener = Callable[[], AbstractContextManager[Body]]


def unpack(stream: IO[bytes], most: int) -> list[bytes]:
    """Return a stream's bytes, then each decompressed layer. Each is cut at `most + 1` bytes."""
    layers = [stream.read(most + 1)]
    try:
        while layers[-1].startswith(b"\x1f\x8b") and len(layers) <= _GZIP_LAYERS:
            layers.append(GzipFile(fileobj=BytesIO(layers[-1])).read(most + 1))
    except (EOFError, BadGzipFile, zlib.error) as error:
        problem = Kind.CUT_SHORT if isinstance(error, EOFError) else Kind.MALFORMED
        raise UnreadableFile(problem, f"gzip: {error}") from None
    return layers


def digests_of(layers: list[bytes]) -> list[str]:
    return [blake3(layer).hexdigest() for layer in layers]


def prolog_of(data: bytes) -> bytes:
    """Return the bytes before a sitemap's root element, without comments."""
    root = rb"<(?:\w+:)?(?:urlset|sitemapindex|rss|feed)"
    prolog = re.split(root, data[:_PROLOG_BYTES], maxsplit=1)[0]
    return re.sub(rb"<!--.*?(?:-->|\Z)", b"", prolog, flags=re.DOTALL)


def is_html(data: bytes) -> bool:
    return bool(_HTML.search(prolog_of(data)))
