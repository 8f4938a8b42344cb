"""Models a host's redirects and noindex headers. URLs that have either are not listed."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.paths import file_name_of, names_serving
from pagedeck_tasks.base.substrings import SubstringIndex
from pagedeck_tasks.config.hosts import Spelling
from pagedeck_tasks.pages.model import Omission, Omit
from pagedeck_tasks.protocol.directives import ALWAYS, Directives

LOOKAROUND = re.compile(r"\(\?<?[=!]")


class RuleSource(NamedTuple):
    """The paths that a rule applies to."""

    place: str
    pattern: str
    """A regular expression for the whole path."""
    literals: list[str]
    """Every path that matches holds these texts."""
    choices: Sequence[str] = ("",)
    """It also holds one of these."""

    @property
    def needs(self) -> list[list[str]]:
        return [[*self.literals, text] for text in self.choices]


def wildcard_source(place: str, pieces: list[str], ignores_slash: bool) -> RuleSource:
    """`pieces` alternates between literal texts and wildcards, which are `*` or `:name`."""
    ending = ""
    if ignores_slash and pieces[-2:] == ["*", ""] and pieces[-3].endswith("/"):
        # `/news/*` matches `/news` too.
        pieces, ending = pieces[:-2], "(?:/(?P<splat>.*))?"
    if ignores_slash:
        pieces, ending = [*pieces[:-1], pieces[-1].rstrip("/")], ending or "/?"
    names, parts = {"splat"} if "splat" in ending else set(), [re.escape(pieces[0])]
    for wildcard, text in zip(pieces[1::2], pieces[2::2], strict=True):
        name, value = ("splat", ".*") if wildcard == "*" else (wildcard[1:], "[^/]+")
        parts += [value if name in names else f"(?P<{name}>{value})", re.escape(text)]
        names.add(name)
    return RuleSource(place, "".join(parts) + ending, pieces[::2])


class Redirect(NamedTuple):
    source: RuleSource
    keeps_out: bool
    """Whether a match keeps the page out of the sitemap. A rewrite does not."""
    beats_files: bool = True
    target: str = ""
    """Each `:name` or `$1` in this stands for that group of the pattern."""
    passes_path: bool = False
    """Whether it can serve a file from elsewhere, unlike `/* /index.html 200`."""


class Header(NamedTuple):
    source: RuleSource
    directives: Directives
    replaces: bool = False
    """Whether it removes the `X-Robots-Tag` of earlier rules."""


class HostRules:
    def __init__(
        self,
        base: str,
        redirects: list[Redirect],
        headers: list[Header],
        spelling: Spelling,
        unread: list[Diagnostic],
    ) -> None:
        """The first redirect that matches decides. The rules' paths start with `base`."""
        self.spelling = spelling
        self.unread = unread
        """The places that may hold more rules, in a form that is not read."""
        self.files: Collection[str] | None = None
        """The tree's files. None means that every page has one."""
        self._base = base
        self._redirects, self._headers = RuleIndex(redirects), RuleIndex(headers)
        self._has_effect = any(rule.keeps_out for rule in redirects) or bool(headers)

    def __bool__(self) -> bool:
        return self._has_effect

    def omission(self, address: str) -> Omission | None:
        """Return why the host's rules keep an address in the tree from being listed, if they do."""
        rule, _ = next(self._redirects.matching(self._path(address)), (None, None))
        if rule and rule.keeps_out and (rule.beats_files or not self._has_file(address)):
            return Omission(Omit.HOST_REDIRECT, place=rule.source.place)
        for header in self._headers_at(address):
            if header.directives.noindex_from == ALWAYS:
                return Omission(Omit.HOST_NOINDEX, place=header.source.place)
        return None

    def directives(self, address: str) -> Directives:
        found = Directives()
        for header in self._headers_at(address):
            found = found.merged(header.directives)
        return found

    def redirect(self, address: str) -> str | None:
        """Return where the host sends an address at which there is no page."""
        for rule, match in self._redirects.matching(self._path(address)):
            return _filled(rule.target, match) or None
        return None

    def has_rule_for(self, address: str) -> bool:
        """Check for a redirect or a proxy rule. One that answers with a page serves no file."""
        rule, _ = next(self._redirects.matching(self._path(address)), (None, None))
        return rule is not None and rule.passes_path

    def rule_hiding(self, address: str) -> str | None:
        """Return the place of a rule that keeps the host from serving the file at an address."""
        rule, _ = next(self._redirects.matching(self._path(address)), (None, None))
        is_hidden = rule and rule.beats_files and (rule.keeps_out or not rule.passes_path)
        return rule.source.place if rule and is_hidden else None

    def _headers_at(self, address: str) -> list[Header]:
        found: list[Header] = []
        for header, _ in self._headers.matching(self._path(address)):
            found = [header] if header.replaces else [*found, header]
        return found

    def _path(self, address: str) -> str:
        return self._base + address.partition("?")[0] or "/"

    def _has_file(self, address: str) -> bool:
        names = names_serving(file_name_of(address.partition("?")[0][1:]))
        return self.files is None or any(name in self.files for name in names)


class _HasSource(Protocol):
    @property
    def source(self) -> RuleSource: ...


_Rule = TypeVar("_Rule", bound=_HasSource)


class RuleIndex(Generic[_Rule]):
    """Finds the rules that match a path, in their order, without trying them all."""

    def __init__(self, rules: Sequence[_Rule]) -> None:
        self._rules: list[_Rule] = [rule for rule in rules for _ in rule.source.choices]
        self._index = SubstringIndex([each for rule in rules for each in rule.source.needs])

    def matching(self, path: str) -> Iterator[tuple[_Rule, Any]]:
        # A rule's choices are next to each other, and the rule must be tried only once.
        for rule, _ in groupby(map(self._rules.__getitem__, self._index.candidates(path))):
            has_literals = all(text in path for text in rule.source.literals)
            if has_literals and (match := compile_pattern(rule.source.pattern).fullmatch(path)):
                yield rule, match


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str) -> Any:
    """RE2 takes linear time, but has no lookarounds. This raises `ValueError` for a bad pattern."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re.compile(pattern) if LOOKAROUND.search(pattern) else re2.compile(pattern, options)
    except (re.error, re2.error, OverflowError, RecursionError) as error:
        reason = error.args[0]
        raise ValueError(
            reason.decode(errors="replace") if type(reason) is bytes else reason
        ) from None


def _filled(target: str, match: Any) -> str:
    groups = {f":{name}": text or "" for name, text in match.groupdict().items()}
    groups |= {f"${number}": text or "" for number, text in enumerate(match.groups(), 1)}
    return re.sub(r"(:\w+|\$\d)[*+]?", lambda name: groups.get(name[1], name[0]), target)
