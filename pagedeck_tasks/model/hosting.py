"""A host redirects some URLs, and serves others with a noindex header. Neither kind is listed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from pagedeck_tasks.base.paths import file_name_of, names_serving, normalize_path
from pagedeck_tasks.model.pages import Omission, Omit


class HostRule(NamedTuple):
    place: str
    start: str
    """Every path that the rule matches starts with this text."""
    pattern: str
    """This regular expression matches the whole path."""
    keeps_out: bool
    """A rewrite, or a header that is removed, matches and yet leaves the page listed."""
    beats_files: bool = True
    target: str = ""
    """A redirect leads here. Each `:name` in it stands for the pattern's group of that name."""


class Spelling(NamedTuple):
    """A host redirects a file's other addresses to this spelling. None is no preference."""

    clean: bool = False
    file_slash: bool | None = None
    folder_slash: bool | None = None

    def of(self, path: str, is_index: bool) -> str:
        """Return the path at which the host serves an HTML file without a redirect."""
        if self.clean:
            path = re.sub(r"(?<=/)index\.html$|\.html$", "", path)
        slash = self.folder_slash if is_index else self.file_slash
        if slash is None or path.endswith((".html", ".htm")):
            return path
        return normalize_path(path or "/", "always" if slash else "never")


class HostRules:
    def __init__(
        self,
        base: str,
        redirects: Iterable[HostRule],
        headers: Iterable[HostRule],
        spelling: Spelling,
    ) -> None:
        """The first redirect that matches decides, and the last header. Paths start with `base`."""
        self.spelling = spelling
        self.files: Collection[str] | None = None
        """These are the tree's files. None says that every page has one."""
        self._base = base
        self._redirects, self._headers = _Index(redirects), _Index(headers)

    def __bool__(self) -> bool:
        return self.yields_to_files or self._redirects.keeps_out or self._headers.keeps_out

    @property
    def yields_to_files(self) -> bool:
        return any(rule.keeps_out and not rule.beats_files for rule in self._redirects.rules)

    def omission(self, address: str) -> Omission | None:
        """Judge an address within the tree."""
        address = address.partition("?")[0]
        path = self._base + address or "/"
        rule = next(self._redirects.matching(path), None)
        if rule and rule.keeps_out and (rule.beats_files or not self._has_file(address)):
            return Omission(Omit.HOST_REDIRECT, place=rule.place)
        *_, rule = None, *self._headers.matching(path)
        return Omission(Omit.HOST_NOINDEX, place=rule.place) if rule and rule.keeps_out else None

    def redirect(self, address: str) -> str | None:
        """Return where the host sends an address at which there is no page."""
        path = self._base + address.partition("?")[0] or "/"
        rule = next(self._redirects.matching(path), None)
        if not (rule and rule.target and (match := re.fullmatch(rule.pattern, path))):
            return None
        groups = match.groupdict("")
        return re.sub(r":(\w+)[*+]?", lambda name: groups.get(name[1], name[0]), rule.target)

    def _has_file(self, address: str) -> bool:
        names = names_serving(file_name_of(address[1:]))
        return self.files is None or any(name in self.files for name in names)


class _Index:
    """Rules are filed under their literal folders, so that a path meets few of them."""

    def __init__(self, rules: Iterable[HostRule]) -> None:
        self.rules = list(rules)
        self.keeps_out = any(rule.keeps_out and rule.beats_files for rule in self.rules)
        self._compiled: dict[int, re.Pattern[str]] = {}
        self._by_folder = defaultdict(list)
        for at, rule in enumerate(self.rules):
            self._by_folder[rule.start.rpartition("/")[0]].append(at)

    def matching(self, path: str) -> Iterator[HostRule]:
        slashed = f"{path}/"
        folders = (slashed[:end] for end, letter in enumerate(slashed) if letter == "/")
        for at in sorted(at for folder in folders for at in self._by_folder.get(folder, ())):
            rule = self.rules[at]
            if slashed.startswith(rule.start):
                if at not in self._compiled:
                    self._compiled[at] = re.compile(rule.pattern)
                if self._compiled[at].fullmatch(path):
                    yield rule
