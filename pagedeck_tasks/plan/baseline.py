"""The guard learns of the last good build from its snapshot, or else from its files."""

import re
from collections.abc import Callable, Iterable, Iterator
from html import unescape

from pagedeck_tasks.base import limits
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.model.losses import Former
from pagedeck_tasks.model.pages import Listings
from pagedeck_tasks.plan.changes import Changes

_ENTRY = re.compile(rb"<loc>([^<]*)</loc>")
_LINK = re.compile(rb'hreflang="([^"]*)" href="([^"]*)"')
_DEEPEST_MOUNT = 5
_SAMPLE_BYTES = 1 << 16


class SnapshotBaseline:
    def __init__(self, changes: Changes, code: str, listings: Listings) -> None:
        self._changes, self._code, self._listing = changes, code, listings[code]
        self._borrowed = set(changes.old.borrowed.get(code, ()))

    def suspects(self) -> Iterator[Former]:
        changes, code = self._changes, self._code
        changed, base_url = changes.old_keys[code], self._base_url()
        for path, key in changed.items():
            partners = {c: each for c, each in changes.old_sets[key].items() if c != code}
            yield Former(path, base_url + path, key, path in self._borrowed, partners)
        # A copy that takes the place of a page changes no entry.
        for path in (
            set(changes.new.borrowed[code]) - self._borrowed - changes.new_keys[code].keys()
        ):
            yield Former(path, base_url + path, None, False, {})

    def paths(self, linked: bool) -> Iterator[str]:
        for codes, width, _, lines in self._changes.old.cohorts:
            if self._code in codes and (len(codes) > 1 or not linked):
                column = codes.index(self._code) if width > 1 else 0
                paths = (line.split("\t")[column] for line in lines)
                yield from (path for path in paths if linked or path not in self._borrowed)

    def changed(self, setting: str) -> bool:
        return self._changes.old.settings.get(setting) != self._changes.new.settings.get(setting)

    def _base_url(self) -> str:
        """Return the former prefix under the present origin and base, which lose no page."""
        old, new = self._changes.old.settings, self._changes.new.settings
        scheme, _, host = str(new["build.origin"]).partition("//")
        domain = new[f"locales.{self._code}.domain"]
        origin = f"{scheme}//{re.sub('^[^:]*', domain, host) if domain else host}"
        return f"{origin}{new['build.base']}{old.get(f'locales.{self._code}.prefix', '')}"


class FileBaseline:
    """A locale's published files tell its URLs and links, but not the settings that made them."""

    def __init__(
        self, config: Config, code: str, listings: Listings, read: Callable[[int], Iterable[bytes]]
    ) -> None:
        """`read` yields the start of each file, up to a number of bytes."""
        self._config, self._code, self._listings = config, code, listings
        self._paths: dict[str, bool] = {}
        self._suspects: list[Former] = []
        sample = [_text(url) for data in read(_SAMPLE_BYTES) for url in _ENTRY.findall(data)]
        if sample:
            self._keys = {path: key for key, path in listings[code].paths.items()}
            depth = self._mount_depth(sample)
            for data in read(limits.FILE_BYTES):
                self._read(data, depth)

    def suspects(self) -> list[Former]:
        return self._suspects

    def paths(self, linked: bool) -> Iterator[str]:
        return (path for path, has_links in self._paths.items() if has_links or not linked)

    def changed(self, setting: str) -> bool:
        return setting in ("build.trailingSlash", "build.cleanUrls")

    def _read(self, data: bytes, depth: int) -> None:
        others = [each.paths for code, each in self._listings.items() if code != self._code]
        for entry in _ENTRY.finditer(data):
            url = _text(entry[1])
            path, end = _below(url, depth), data.find(b"</url>", entry.end())
            has_links = self._paths[path] = data.find(b"hreflang", entry.end(), end) >= 0
            key = self._keys.get(path)
            if key is None or (has_links and not any(key in paths for paths in others)):
                partners = dict(self._partners(data[entry.end() : end]))
                self._suspects.append(Former(path, url, None, None, partners))

    def _mount_depth(self, urls: list[str]) -> int:
        """Base and prefix may have been others, so see how many folders come before the paths."""
        present = self._config.locales[self._code].base_url.count("/") - 2
        depths = [present, *range(_DEEPEST_MOUNT)]
        return max(
            depths, key=lambda depth: len({_below(u, depth) for u in urls} & self._keys.keys())
        )

    def _partners(self, links: bytes) -> Iterator[tuple[str, str]]:
        urls = {tag.decode(): _text(url) for tag, url in _LINK.findall(links)}
        for code, locale in self._config.locales.items():
            if code != self._code and locale.tags[0] in urls:
                yield code, _below(urls[locale.tags[0]], locale.base_url.count("/") - 2)


def _text(xml: bytes) -> str:
    return unescape(xml.decode(errors="replace"))


def _below(url: str, depth: int) -> str:
    """Return a URL's path without its first folders."""
    parts = url.split("/", depth + 3)
    return f"/{parts[-1]}" if len(parts) > depth + 3 else ""
