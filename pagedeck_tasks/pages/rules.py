"""The rules that keep a path out of the sitemaps.

A host has redirects and noindex headers. The config has routing rules, patterns and robots lines.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache, reduce
from itertools import groupby
from typing import Any, Generic, NamedTuple, TypeVar

from pagedeck_tasks.base.diagnostics import Diagnostic, shown
from pagedeck_tasks.base.patterns import SubstringIndex
from pagedeck_tasks.base.urls import file_name_of, names_serving, normalize_path, stem
from pagedeck_tasks.config.hosts import Spelling
from pagedeck_tasks.config.model import Config, Locale, Rule
from pagedeck_tasks.pages.model import Omission, Omit, Pages
from pagedeck_tasks.pages.patterns import PagePatterns, without_prefix
from pagedeck_tasks.protocol.robots import ALWAYS, Directives, RobotsGroup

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


class HeaderRule(NamedTuple):
    source: RuleSource
    directives: Directives
    replaces: bool = False
    """Whether it removes the `X-Robots-Tag` of earlier rules."""


class HostRules:
    def __init__(
        self,
        base: str,
        redirects: list[Redirect],
        headers: list[HeaderRule],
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
        rule = self._redirect_at(address)
        if rule and rule.keeps_out and (rule.beats_files or not self._has_file(address)):
            return Omission(Omit.HOST_REDIRECT, place=rule.source.place)
        for header in self._headers_at(address):
            if header.directives.noindex_from == ALWAYS:
                return Omission(Omit.HOST_NOINDEX, place=header.source.place)
        return None

    def directives(self, address: str) -> Directives:
        found = (header.directives for header in self._headers_at(address))
        return reduce(Directives.merged, found, Directives())

    def redirect(self, address: str) -> str | None:
        """Return where the host sends an address at which there is no page."""
        for rule, match in self._redirects.matching(self._path(address)):
            return _filled(rule.target, match) or None
        return None

    def has_rule_for(self, address: str) -> bool:
        """Check for a redirect or a proxy rule. One that answers with a page serves no file."""
        rule = self._redirect_at(address)
        return rule is not None and rule.passes_path

    def rule_hiding(self, address: str) -> str | None:
        """Return the place of a rule that keeps the host from serving the file at an address."""
        rule = self._redirect_at(address)
        is_hidden = rule and rule.beats_files and (rule.keeps_out or not rule.passes_path)
        return rule.source.place if rule and is_hidden else None

    def _redirect_at(self, address: str) -> Redirect | None:
        return next((rule for rule, _ in self._redirects.matching(self._path(address))), None)

    def _headers_at(self, address: str) -> list[HeaderRule]:
        found: list[HeaderRule] = []
        for header, _ in self._headers.matching(self._path(address)):
            found = [header] if header.replaces else [*found, header]
        return found

    def _path(self, address: str) -> str:
        return self._base + address.partition("?")[0] or "/"

    def _has_file(self, address: str) -> bool:
        names = names_serving(file_name_of(address.partition("?")[0][1:]))
        return self.files is None or any(name in self.files for name in names)


class _WildcardRule(NamedTuple):
    source: RuleSource
    rule: Rule
    spares: bool = False
    """It marks the pages that `rule` leads to, which that rule must not redirect again."""


_Rule = TypeVar("_Rule", bound=Redirect | HeaderRule | _WildcardRule)


class RuleIndex(Generic[_Rule]):
    """Finds the rules that match a path, in their order, without trying them all."""

    def __init__(self, rules: Sequence[_Rule]) -> None:
        self._rules: list[_Rule] = [rule for rule in rules for _ in rule.source.choices]
        needs = [[*rule.source.literals, text] for rule in rules for text in rule.source.choices]
        self._index = SubstringIndex(needs)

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
        text = reason.decode(errors="replace") if type(reason) is bytes else reason
        raise ValueError(text) from None


def _filled(target: str, match: Any) -> str:
    groups = {f":{name}": text or "" for name, text in match.groupdict().items()}
    groups |= {f"${number}": text or "" for number, text in enumerate(match.groups(), 1)}
    return re.sub(r"(:\w+|\$\d)[*+]?", lambda name: groups.get(name[1], name[0]), target)


RULE_OMITS = {"notFound": Omit.NOT_FOUND, "experiments": Omit.ARM, "redirects": Omit.REDIRECT}


class RoutingRules:
    """Matches one locale's `[build.routing]` rules against paths.

    A rule applies to every spelling of its path. Where several of those are pages, it applies only
    to the page that is closest to what was written. Redirects with a `*` come after all others.
    """

    def __init__(self, config: Config, locale: Locale | None, pages: Pages | None = None) -> None:
        self._config, self._locale, self._pages = config, locale, pages or Pages({})
        rules = [rule for rule in config.rules if self._applies(rule)]
        self.rules = [rule for rule in rules if not rule.has_wildcard]
        wildcards = [each for rule in rules if rule.has_wildcard for each in self._patterns(rule)]
        self._wildcards = RuleIndex(wildcards)
        self._paths = {*self._pages.paths.values(), *self._pages.omissions} if rules else set()
        self._with_query = defaultdict(list)
        for path in (path for path in self._paths if "?" in path):
            self._with_query[path.partition("?")[0].rstrip("/")].append(path)
        self.by_page = {path: rule for rule in self.rules for path in self._pages_of(rule)}
        """The rule for each page that is kept out."""
        for path in self._paths - self.by_page.keys() if wildcards else ():
            if matched := self._wildcard_at(path):
                self.by_page[path] = matched
        self._by_stem = defaultdict(list)
        for rule in self.rules:
            for path in self._path_variants(rule.path):
                self._by_stem[stem(path)].append(rule)

    def rule_at(self, path: str) -> Rule | None:
        """Return the rule that applies to a path, whether or not there is a page."""
        if path in self._paths:
            return self.by_page.get(path)
        for key in (stem(path), stem(path.partition("?")[0])):
            for rule in self._by_stem.get(key, ()):
                # A redirect from one spelling to another applies only to the first.
                only_respells = stem(rule.path) == stem(rule.target or "?")
                is_spared = only_respells or path == rule.target
                if not is_spared or path in self._path_variants(rule.path):
                    return rule
        return self._wildcard_at(path)

    def page(self, written: str) -> str | None:
        """Return the one page at a path: as it is written, or else in another spelling."""
        for path in self._path_variants(written):
            bare, mark, query = path.partition("?")
            other = (bare[:-1] if bare.endswith("/") else f"{bare}/") + mark + query
            for each in (self._pages.find(self._locale, path) if self._locale else path, other):
                if each in self._paths:
                    return each
        return None

    def redirect(self, path: str) -> str | None:
        """Return the URL to which a rule redirects a path."""
        config, locale, rule = self._config, self._locale, self.rule_at(path)
        if not (locale and rule and rule.table == "redirects"):
            return None
        if "://" in rule.target:
            return rule.target
        # A target that was written with a prefix may be in another locale.
        for other in (locale, *config.locales.values()):
            if target := without_prefix(config, other, rule.target):
                return other.url(target)
        if without_prefix(config, locale, rule.path):
            return locale.base_url.removesuffix(locale.prefix) + rule.target
        return locale.url(rule.target)

    def unmatched(self) -> Iterator[Diagnostic]:
        """A not-found page or an arm that is misspelt would stay listed, so each must be a page."""
        for rule in self.rules:
            if rule.table != "redirects" and not self._pages_of(rule):
                remedy = "Give the page's path, or remove the rule."
                problem = f"{shown(rule.path)} is not a page of {rule.code}"
                yield Diagnostic(rule.place, problem, remedy)

    def _applies(self, rule: Rule) -> bool:
        config, locale = self._config, self._locale
        if locale is None or rule.code not in (None, locale.code):
            return rule.code is None
        # A redirect from `/` to a locale's prefix is for the host's root, not for a locale's home.
        prefixed = (without_prefix(config, each, rule.target) for each in config.locales.values())
        return not (rule.path in ("/", "/*") and locale.prefix and rule.path in prefixed)

    def _patterns(self, rule: Rule) -> Iterator[_WildcardRule]:
        for path in self._path_variants(rule.path):
            source = wildcard_source(rule.place, list(path.partition("*")), ignores_slash=True)
            for target in self._path_variants(rule.target):
                # As in `/docs/*` to `/docs/v2/*`, a rule may lead to pages that it matches.
                if compile_pattern(source.pattern).fullmatch(target):
                    pieces = list(target.partition("*")) if "*" in target else [target]
                    yield _WildcardRule(wildcard_source(rule.place, pieces, True), rule, True)
            yield _WildcardRule(source, rule)

    def _wildcard_at(self, path: str) -> Rule | None:
        """Return the first rule with a `*` that matches, with its target for this path."""
        spared = []
        for (_, rule, spares), match in self._wildcards.matching(path.partition("?")[0] or "/"):
            if spares:
                spared.append(rule)
            elif rule not in spared:
                target = rule.target.replace("*", match.groupdict()["splat"] or "")
                if target.startswith("/"):
                    target = normalize_path(target, self._config.trailing_slash)
                return rule._replace(target=target)
        return None

    def _pages_of(self, rule: Rule) -> set[str]:
        found = {self.page(rule.path)}
        # A rule without a query also means the pages that have one, unless it leads to one of them.
        if rule.path.rstrip("/") != rule.target.partition("?")[0].rstrip("/"):
            for path in self._path_variants(rule.path):
                found.update(self._with_query.get(path.rstrip("/"), ()))
        target = self.page(rule.target) if rule.target.startswith("/") else None
        # A rule that leads from one spelling of a page to another leaves it a page. But where the
        # page is listed in the very spelling that redirects, that address must go.
        if rule.table != "redirects" or target != rule.path:
            found.discard(target)
        return {path for path in found if path is not None}

    def _path_variants(self, written: str) -> list[str]:
        """A path may have been written with or without its locale's prefix."""
        own = self._locale and without_prefix(self._config, self._locale, written)
        return [written, own] if own else [written]


class Exclusions:
    """Applies everything in the config that can keep a page out."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._patterns = PagePatterns(config, config.exclude)
        self._routing = cache(lambda locale: RoutingRules(config, locale))
        self._folded = next(iter(config.locales.values())).folded
        self._robots = None
        if config.robots and config.robots.disallow:
            rules = [(each, True) for each in config.robots.allow]
            rules += [(each, False) for each in config.robots.disallow]
            self._robots = RobotsGroup(
                (self._folded(pattern), allowed) for pattern, allowed in rules
            )
        self.has_patterns = bool(self._patterns or self._robots)

    def by_pattern(self, locale: Locale | None, path: str) -> Omission | None:
        path = self._folded(path)
        if self._patterns.matches(locale and locale.code, path):
            return Omission(Omit.EXCLUDED)
        address = (locale.prefix if locale else "") + path or "/"
        if self._robots and not self._robots.allows(address):
            return Omission(Omit.DISALLOWED)
        return None

    def omission(self, locale: Locale | None, path: str) -> Omission | None:
        """Return why a page at this path would be left out, if it would."""
        fallbacks = map(self._config.locales.__getitem__, locale.fallbacks if locale else ())
        for each in (locale, *fallbacks):
            if rule := self._routing(each).rule_at(path):
                return Omission(RULE_OMITS[rule.table], place=rule.place)
        return self.by_pattern(locale, path)
