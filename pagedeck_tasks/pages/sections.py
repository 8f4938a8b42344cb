"""Gives every page a section: a declared one, or else its first folder."""

from collections.abc import Iterable
from urllib.parse import unquote

from pagedeck_tasks.base.paths import INDEX_FILES, sections_of
from pagedeck_tasks.config.model import Config

TOP_LEVEL = "/"


class Sections:
    def __init__(self, config: Config, paths: Iterable[str]) -> None:
        """`paths` are those of the whole site, which show what folders there are.

        A folder is a section only if it has a page other than its own index. Otherwise each post
        of a blog with addresses such as `/my-post/` would be one.
        """
        self._declared = config.sitemap.sections
        parts = (path.partition("?")[0][1:].partition("/") for path in paths)
        folders = {first for first, _, rest in parts if rest and rest not in INDEX_FILES}
        self._folders = {first: f"/{unquote(first)}/" for first in folders}

    def of(self, paths: list[str]) -> list[str]:
        """Return each path's section: a name such as `shop`, a folder such as `/blog/`, or `/`."""
        firsts = (path.partition("?")[0][1:].partition("/")[0] for path in paths)
        folders = [self._folders.get(first, TOP_LEVEL) for first in firsts]
        if not self._declared:
            return folders
        declared = sections_of(paths, self._declared)
        return [name or folder for name, folder in zip(declared, folders, strict=True)]
