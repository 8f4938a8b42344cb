"""The config keeps pages out by routing rules, patterns and robots lines, as people type them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from pagedeck_tasks.base.faults import Fault, shown
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.robots import Group
from pagedeck_tasks.config.model import Config, Locale, Rule
from pagedeck_tasks.model.pages import Omit, Pages

if TYPE_CHECKING:
    from pagedeck_tasks.base.patterns import Patterns

RULE_OMITS = {"notFound": Omit.NOT_FOUND, "experiments": Omit.ARM, "redirects": Omit.REDIRECT}


class PagePatterns:
    """A pattern holds in every locale. Pasted with a locale's prefix, it holds in that one."""

    def __init__(self, config: Config, patterns: Sequence[str]) -> None:
        self._config, self._patterns = config, patterns
        self._compiled: dict[tuple[tuple[int, str], ...], Patterns] = {}
        self._of = cache(self._compile)

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def matches(self, code: str | None, path: str) -> bool:
        return bool(self._patterns) and self._of(code).matches(path)

    def unused(self) -> list[str]:
        """Return the patterns that have matched none of the paths asked about so far."""
        used = {lines[at][0] for lines, each in self._compiled.items() for at in each.used}
        return [pattern for at, pattern in enumerate(self._patterns) if at not in used]

    def _compile(self, code: str | None) -> "Patterns":
        from pagedeck_tasks.base.patterns import Patterns

        lines = tuple(self._lines(code))
        if lines not in self._compiled:
            self._compiled[lines] = Patterns([line for _, line in lines])
        return self._compiled[lines]

    def _lines(self, code: str | None) -> Iterator[tuple[int, str]]:
        for at, pattern in enumerate(self._patterns):
            yield at, pattern
            sign, path = "!" if pattern.startswith("!") else "", pattern.removeprefix("!")
            locale = self._config.locales[code] if code else None
            rest = locale and without_prefix(self._config, locale, f"/{path.lstrip('/')}")
            if rest in ("/", "/*", "/**"):
                yield from ((at, f"{sign}/*"), (at, f"{sign}/"))
            elif rest:
                yield at, sign + rest


class Exclusions:
    """This tells, for any path, whether the config would keep out a page that is there."""

    def __init__(self, config: Config) -> None:
        self.patterns = PagePatterns(config, config.exclude)
        self._config = config
        robots = config.robots
        self._robots = None
        if robots and robots.disallow:
            allowed = [(pattern, True) for pattern in robots.allow]
            self._robots = Group(allowed + [(pattern, False) for pattern in robots.disallow])
        self._stems = cache(self._ruled_stems)

    def __bool__(self) -> bool:
        return bool(self.patterns or self._robots)

    def kind(self, locale: Locale | None, path: str) -> Omit | None:
        if self.patterns.matches(locale and locale.code, path):
            return Omit.EXCLUDED
        address = (locale.prefix if locale else "") + path or "/"
        return Omit.DISALLOWED if self._robots and not self._robots.allows(address) else None

    def omits(self, code: str | None, path: str) -> bool:
        """Tell whether these, or a routing rule, account for a page's absence."""
        locale = self._config.locales[code] if code else None
        stems = {stem(path), stem(path.partition("?")[0])}
        return not stems.isdisjoint(self._stems(locale)) or bool(self.kind(locale, path))

    def _ruled_stems(self, locale: Locale | None) -> set[str]:
        config = self._config
        if locale is None:
            return {stem(rule.path) for rule in config.rules if rule.code is None}
        return {
            stem(path)
            for each in (locale, *(config.locales[code] for code in locale.fallbacks))
            for rule in rules_of(config, each)
            for path in (rule.path, without_prefix(config, each, rule.path))
            if path and stem(rule.path) != stem(rule.target or "?")
        }


class Finder:
    """This finds the pages that a rule's path means in one locale."""

    def __init__(self, config: Config, locale: Locale, pages: Pages) -> None:
        self._config, self._locale, self._pages = config, locale, pages
        self._paths = set(pages.paths.values())
        self._with_query = defaultdict(list)
        for path in (path for path in self._paths if "?" in path):
            self._with_query[path.partition("?")[0].rstrip("/")].append(path)

    def page(self, written: str) -> str | None:
        """Return the one page at a path: as it is written, or else in another spelling."""
        for path in self._readings(written):
            bare, mark, query = path.partition("?")
            other = (bare[:-1] if bare.endswith("/") else f"{bare}/") + mark + query
            for each in (self._pages.find(self._locale, path), other):
                if each in self._paths:
                    return each
        return None

    def ruled_by(self, rule: Rule) -> set[str]:
        found = {self.page(rule.path)}
        # A rule without a query also means the pages that have one, unless it leads to one of them.
        if rule.path.rstrip("/") != rule.target.partition("?")[0].rstrip("/"):
            for path in self._readings(rule.path):
                found.update(self._with_query.get(path.rstrip("/"), ()))
        target = self.page(rule.target) if rule.target.startswith("/") else None
        # A rule that leads from one spelling of a page to another leaves it a page. But where the
        # page is listed in the very spelling that redirects, that address must go.
        if rule.table != "redirects" or target != rule.path:
            found.discard(target)
        return {path for path in found if path is not None}

    def _readings(self, written: str) -> list[str]:
        return [written, *filter(None, [without_prefix(self._config, self._locale, written)])]


def rules_of(config: Config, locale: Locale) -> list[Rule]:
    """A redirect from `/` to a locale's prefix is of the host's root, and of no locale's home."""
    return [
        rule
        for rule in config.rules
        if rule.code in (None, locale.code)
        if not (rule.path == "/" and locale.prefix and _is_a_prefix(config, rule.target))
    ]


def redirect_of(config: Config, locale: Locale, path: str) -> str | None:
    """Return the URL to which a routing rule sends a locale's path, be it a page or not."""
    asked = {stem(path), stem(path.partition("?")[0])}
    for rule in (rule for rule in rules_of(config, locale) if rule.table == "redirects"):
        own = without_prefix(config, locale, rule.path)
        if stem(rule.path) in asked or (own and stem(own) in asked):
            if "://" in rule.target:
                return rule.target
            # A target that was pasted with a prefix may be in another locale.
            for other in (locale, *config.locales.values()):
                if target := without_prefix(config, other, rule.target):
                    return other.url(target)
            base_url = locale.base_url.removesuffix(locale.prefix) if own else locale.base_url
            return base_url + rule.target
    return None


def unmet_rules(config: Config, locale: Locale, finder: Finder) -> Iterator[Fault]:
    """A not-found page or an arm that is misspelt would stay listed, so each must be a page."""
    for rule in config.rules:
        if rule.code == locale.code and rule.table != "redirects" and not finder.ruled_by(rule):
            remedy = "Give the page's path, or remove the rule."
            yield Fault(rule.place, f"{shown(rule.path)} is no page of {locale.code}", remedy)


def without_prefix(config: Config, locale: Locale, path: str) -> str | None:
    """Return the page's own path, if this one was pasted with the locale's prefix."""
    for start in (config.base + locale.prefix, locale.prefix) if locale.prefix else ():
        if path.startswith(start) and path[len(start) :][:1] in ("", "/", "?"):
            return "/" + path[len(start) :].removeprefix("/")
    return None


def _is_a_prefix(config: Config, path: str) -> bool:
    return any(without_prefix(config, each, path) == "/" for each in config.locales.values())
