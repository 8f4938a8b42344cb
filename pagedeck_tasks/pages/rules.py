"""Decides whether the config keeps a path out: by a routing rule, a pattern or a robots line."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.paths import normalize_path, stem
from pagedeck_tasks.base.text import shown
from pagedeck_tasks.config.model import Config, Locale, Rule
from pagedeck_tasks.pages.hosting import RuleIndex, RuleSource, compile_pattern, wildcard_source
from pagedeck_tasks.pages.model import Omission, Omit, Pages
from pagedeck_tasks.pages.patterns import PagePatterns, without_prefix
from pagedeck_tasks.protocol.robots import Group

RULE_OMITS = {"notFound": Omit.NOT_FOUND, "experiments": Omit.ARM, "redirects": Omit.REDIRECT}


class _WildcardRule(NamedTuple):
    source: RuleSource
    rule: Rule
    spares: bool = False
    """It marks the pages that `rule` leads to, which that rule must not redirect again."""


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
                if path in self._path_variants(rule.path) or not (
                    only_respells or path == rule.target
                ):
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
            self._robots = Group((self._folded(pattern), allowed) for pattern, allowed in rules)

    @property
    def has_patterns(self) -> bool:
        return bool(self._patterns or self._robots)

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
