"""Setting pages against their stamps. Pure."""

from dataclasses import replace

from blake3 import blake3

from pagedeck_tasks.config.model import Config
from pagedeck_tasks.lastmod.file import DIGEST_LENGTH, Stamp, Stamps
from pagedeck_tasks.pages.model import Routes

# Raise this when the text that is taken from a page changes: `stamp` then keeps every date.
_TEXT_REVISION = 1


def method_of(config: Config, from_html: bool) -> str:
    selector = config.sitemap and config.sitemap.content_selector
    return f"text {_TEXT_REVISION} of {selector or 'the content'}" if from_html else "digest column"


def with_stamped_dates(routes: dict[str, Routes], stamps: Stamps) -> dict[str, Routes]:
    """A page has its recorded date for as long as it has its recorded digest."""
    dated = {}
    for code, own in routes.items():
        matching = _matching(own, stamps.of(code))
        dated[code] = replace(
            own, dates={path: date for path, date in matching.items() if date}, misdated={}
        )
    return dated


def unstamped(own: Routes, recorded: dict[str, Stamp]) -> list[str]:
    """The paths of pages that are new or changed since the last stamp."""
    return sorted(own.digests.keys() - _matching(own, recorded).keys())


def restamp(routes: dict[str, Routes], old: Stamps, method: str, now: str) -> Stamps:
    pages = {}
    for code, own in routes.items():
        recorded, fresh = old.of(code), {}
        for path in own.paths.values():
            before = _recorded(recorded, path)
            digest = _short(own.digests[path]) if path in own.digests else None
            if digest is None:
                stamp = before  # it may be out of sight only for a while
            elif old.pages is None:
                stamp = digest, own.dates.get(path, "")
            elif before and (before[0] == digest or old.method != method):
                stamp = digest, before[1]
            else:
                stamp = digest, now
            if stamp:
                fresh[path or "/"] = stamp
        pages[code] = fresh
    return Stamps(pages, old.files, method)


def _matching(own: Routes, recorded: dict[str, Stamp]) -> dict[str, str]:
    found = ((path, _recorded(recorded, path), digest) for path, digest in own.digests.items())
    return {path: stamp[1] for path, stamp, digest in found if stamp and stamp[0] == _short(digest)}


def _recorded(recorded: dict[str, Stamp], path: str) -> Stamp | None:
    """A change of `trailingSlash` is no change of substance."""
    return recorded.get(path) or recorded.get(path[:-1] if path.endswith("/") else f"{path}/")


def _short(digest: str) -> str:
    """A table's digest can be any text, even the page's body, and that must not reach the file."""
    return blake3(digest.encode("utf-8", "surrogatepass")).hexdigest()[:DIGEST_LENGTH]
