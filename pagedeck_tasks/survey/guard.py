"""Refuses a mass loss unless it is confirmed, since a broken export or build looks like one."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from typing import Literal, NamedTuple, get_args

from pagedeck_tasks.base.diagnostics import Diagnostic, count, few
from pagedeck_tasks.base.urls import readable, sections_of, stem
from pagedeck_tasks.build.build import Build
from pagedeck_tasks.config.model import Config, Shrink, shrink_word
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.pages.patterns import without_prefix
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.state.delta import TEXT_DIGITS, Delta
from pagedeck_tasks.state.model import Entry, is_replaced_by_copy

ALL_OF = 5
"""Losing all pages is refused if there are at least this many."""
MANY = 10
"""Losing a share of the pages, or a folder, is refused if at least this many are lost."""
_SHARE, _VERY_MANY, _SHARE_OF_VERY_MANY = 0.25, 1000, 0.1
_SHOWN = 3
_BY_MISTAKE = (Omit.BAD_CANONICAL, Omit.UNKNOWN_LOCALE, Omit.MISDATED, Omit.UNUSABLE)

_What = Literal["pages", "links", "dates", "images", "videos"]


class _Loss(NamedTuple):
    what: _What
    code: str
    path: str
    cause: str


class _Scope(NamedTuple):
    """Pages that are checked together. An empty field means all."""

    code: str = ""
    section: str = ""
    folder: str = ""

    def __str__(self) -> str:
        names = zip(("locale", "section", "folder"), self, strict=True)
        return ", ".join(f"{name} {readable(each)}" for name, each in names if each) or "the site"


class _Refusal(NamedTuple):
    scope: _Scope
    problem: str
    lost: list[_Loss]


def guard(
    build: Build,
    deltas: Iterable[tuple[Delta, Collection[str]]],
    shrink: Shrink,
    task: str = "sitemap",
) -> list[Diagnostic]:
    """Return the faults for which the whole run is refused.

    Each delta is from a last good state, and comes with the locales that it is the last of.
    """
    if build.config.locales.keys() <= set(shrink.codes):
        return []
    if build.plan.is_empty and (faults := _all_left_out(build)):
        return faults
    faults = [f for each in deltas for f in _Guard(build, *each, shrink, task).faults()]
    if build.plan.is_empty and not faults:
        accept = f"If it is meant, run `doit {task} shrink={_all_word(build.config)}`."
        remedy = f"Likely the {_source(build.config)} came back empty. {accept}"
        own = [fault for each in build.faults.values() for fault in each]
        return own or [Diagnostic("the site", "would list no page at all", remedy)]
    return faults


def _all_left_out(build: Build) -> list[Diagnostic]:
    omissions = (e for own in build.omitted.listings.values() for e in own.omissions.values())
    counts = Counter(each for each in omissions if not each.original_locale)
    if any(build.faults.values()) or not counts:
        return []
    cause, number = counts.most_common(1)[0]
    others = "" if number == counts.total() else f", except for {counts.total() - number:,}"
    remedy = f"Each page is {cause}{others}. Fix that: this may be a build for staging."
    return [Diagnostic("the site", "would list no page at all", remedy)]


class _Guard:
    """Applies the thresholds to the losses in one delta."""

    def __init__(
        self, build: Build, delta: Delta, codes: Collection[str], shrink: Shrink, task: str
    ) -> None:
        self._build, self._config, self._delta, self._task = build, build.config, delta, task
        self._codes, self._finder = codes, _LossFinder(build, delta, shrink)
        self._earlier_paths = cache(self._find_earlier_paths)

    def faults(self) -> list[Diagnostic]:
        lost_pages = self._losses("pages")
        found = list(self._mass_losses("pages", lost_pages))
        named = {loss for each in found for loss in each.lost}
        found += self._lost_home_pages([loss for loss in lost_pages if loss not in named])
        # Where pages are lost, the loss of links only follows from that.
        for what in get_args(_What)[1:]:
            found = found or list(self._mass_losses(what, self._losses(what)))
        if not (found := found or list(self._lost_texts())):
            return []
        faults = list(map(self._fault, found[:_SHOWN]))
        if others := [str(each.scope) for each in found[_SHOWN:]]:
            faults.append(Diagnostic(few(others), "would lose too much as well"))
        word = self._narrowest([loss for each in found for loss in each.lost])
        remedy = f"{faults[-1].remedy} If it is meant, run `doit {self._task} shrink={word}`."
        return [*faults[:-1], faults[-1]._replace(remedy=remedy.lstrip())]

    def _losses(self, what: _What) -> list[_Loss]:
        entries = (each for each in self._finder.lessened if each[1].locale in self._codes)
        causes = ((old, self._finder.cause(what, url, old, now)) for url, old, now in entries)
        return [_Loss(what, old.locale, old.path, cause) for old, cause in causes if cause]

    def _mass_losses(self, what: _What, losses: list[_Loss]) -> Iterator[_Refusal]:
        by_scope, refused = defaultdict(list), set[_Loss]()
        for loss in losses if len(losses) >= ALL_OF else ():
            for scope in next(self._scopes(what, loss.code, [loss.path])):
                by_scope[scope].append(loss)

        @cache
        def sizes(code: str) -> Counter[_Scope]:
            scopes = self._scopes(what, code, self._earlier_paths(code, what))
            return Counter(scope for own in scopes for scope in own)

        # The narrowest description comes first, except that a locale is named before its parts.
        for scope in sorted(by_scope, key=lambda s: (not s.code, s == _Scope(), bool(s.folder), s)):
            lost = by_scope[scope]
            if len(lost) < ALL_OF or len(refused.intersection(lost)) > len(lost) - ALL_OF:
                continue
            total = sum(sizes(code)[scope] for code in (scope.code and [scope.code]) or self._codes)
            if self._is_too_much(what, scope, lost, total):
                refused.update(lost)
                share = "all" if len(lost) >= total else f"{len(lost):,}"
                amount = {
                    "pages": f"{share} of its {count(total, 'page')}",
                    "links": f"the links of {share} of its {total:,} linked entries",
                }.get(what, f"the {what} of all {total:,} pages that have any")
                yield _Refusal(scope, f"would lose {amount}", lost)

    def _scopes(self, what: _What, code: str, paths: list[str]) -> Iterator[set[_Scope]]:
        whole = {_Scope(code), _Scope()}
        for path, section in zip(paths, sections_of(paths, self._sections), strict=True):
            scopes = set(whole)
            if section and what in ("pages", "links"):
                scopes |= {_Scope(code, section), _Scope("", section)}
            if what == "pages" and (folder := _first_folder(path)):
                scopes |= {_Scope(code, "", folder), _Scope("", "", folder)}
            yield scopes

    def _is_too_much(self, what: _What, scope: _Scope, lost: list[_Loss], total: int) -> bool:
        if scope.folder:
            # A generator goes on writing a folder's own page, and one rule may redirect it.
            codes, own = (scope.code and [scope.code]) or self._codes, stem(scope.folder)
            paths = (path for code in codes for path in self._earlier_paths(code, what))
            spared = sum(stem(p) == own for p in paths) - sum(stem(e.path) == own for e in lost)
            return len(lost) >= max(MANY, total - spared)
        share = self._config.sitemap.max_loss
        if share is None:
            share = _SHARE_OF_VERY_MANY if len(lost) >= _VERY_MANY else _SHARE
        is_share = what in ("pages", "links") and len(lost) >= MANY and len(lost) > share * total
        return is_share or len(lost) >= total

    def _lost_home_pages(self, losses: list[_Loss]) -> Iterator[_Refusal]:
        """A locale that has a fault fails anyway, and keeps its files."""
        for loss in (e for e in losses if not (stem(e.path) or self._build.faults[e.code])):
            omission = self._build.omitted.listings[loss.code].omissions.get(loss.path)
            url = self._config.locales[loss.code].url(loss.path)
            is_scripted = omission and omission.kind is Omit.SCRIPT_REDIRECT
            if not (is_scripted or self._build.sources.redirect(url)):
                loss = loss._replace(cause=loss.cause.replace("Each is", "It is"))
                yield _Refusal(_Scope(loss.code), "would lose its home page", [loss])

    def _lost_texts(self) -> Iterator[_Refusal]:
        """Refuse a locale if most of its built pages now share one text, or are another's."""
        delta, rewritten = self._delta, defaultdict(list)
        if not self._config.reads_html or self._finder.changed("build.sitemap.contentSelector"):
            return
        for url in delta.kept:
            old, new = delta.old[url], delta.new[url]
            is_own = old.locale in self._codes and not (old.is_fallback or new.is_fallback)
            is_other = old.digest and new.digest and _text(old) != _text(new)
            if is_own and is_other and not self._finder.is_accepted(new.locale, new.path):
                rewritten[new.locale].append(url)
        for code, urls in sorted(rewritten.items()):
            total = len(self._earlier_paths(code, "digests")) if len(urls) >= ALL_OF else 0
            if not total or len(urls) * 2 <= total:
                continue
            by_problem = defaultdict(list)
            for url, problem in self._text_problems(urls):
                by_problem[problem].append(_Loss("pages", code, delta.new[url].path, ""))
            for (text, _), lost in by_problem.items():
                if len(lost) >= ALL_OF and len(lost) * 2 > total:
                    yield _Refusal(_Scope(code), f"{len(lost):,} of its {total:,} {text}", lost)
                    break

    def _text_problems(self, urls: list[str]) -> Iterator[tuple[str, tuple[str, str]]]:
        """Yield each page with every way in which its new text could be one of many."""
        state, old = self._build.state, self._delta.old
        pages = {url: entry for url, entry in state.find(set(urls)).items() if entry.digest}
        others = state.find({url for each in pages.values() for url in each.links_by_tag.values()})
        for url, page in pages.items():
            yield url, ("pages would be blank, or all have the same text", _text(page))
            for its_url in set(page.links_by_tag.values()) - {url}:
                other = others[its_url]
                was_translated = _text(old[url]) != _text(old.get(its_url, other))
                if was_translated and _text(other) == _text(page) and not other.is_fallback:
                    yield url, (f"pages would have the text of locale {other.locale}", "")

    def _find_earlier_paths(self, code: str, what: str) -> list[str]:
        """Return the paths of a locale's own pages, or of its entries that had links, and so on."""
        delta, base_url = self._delta, self._config.locales[code].base_url
        paths = [
            p for p in self._build.state.paths_with(code, what) if base_url + p not in delta.new
        ]
        for url, old in delta.old.items():
            # A fallback copy has its original's date and media, whatever the locale has lost.
            is_copy = old.is_fallback or (what != "pages" and delta.new.get(url, old).is_fallback)
            if old.locale == code and _has(old, what) and (what == "links" or not is_copy):
                paths.append(old.path)
        if what == "links":
            # A page that was only edited is in the delta without its links.
            same = {e.path for u, e in delta.new.items() if e.locale == code and not e.links}
            same &= {e.path for u, e in delta.old.items() if e.locale == code and not e.links}
            paths += same.intersection(self._build.state.paths_with(code, what))
        return paths

    def _fault(self, refusal: _Refusal) -> Diagnostic:
        examples = readable(few(sorted({loss.path or "/" for loss in refusal.lost})))
        cause = Counter(loss.cause for loss in refusal.lost).most_common(1)[0][0]
        problem = f"{refusal.problem}, which looks like a broken {_source(self._config)}"
        return Diagnostic(str(refusal.scope), f"{problem}: {examples}", cause)

    def _narrowest(self, lost: list[_Loss]) -> str:
        """Return the word for `shrink=` that accepts these losses and the fewest other pages."""
        codes, paths = sorted({loss.code for loss in lost}), [loss.path for loss in lost]
        is_all = len(codes) == len(self._config.locales) > _SHOWN
        word = _all_word(self._config) if is_all else ",".join(map(shrink_word, codes))
        words = {word: Shrink(codes)}
        folder = posixpath.commonpath([stem(path) or "/" for path in paths]).rstrip("/")
        if len(sections := set(sections_of(paths, self._sections))) == 1 and "" not in sections:
            (name,) = sections
            word = f"section:{name}" if name in self._config.locales else name
            words[word] = Shrink(folders=[self._sections[name]])
        # Other characters would need quotes in a shell, or are the list's separator.
        if folder and re.fullmatch(r"[\w/%.~-]+", folder):
            words.setdefault(f"{readable(folder)}/", Shrink(folders=[folder]))

        def covered(word: str) -> int:
            earlier = ((c, p) for c in self._codes for p in self._earlier_paths(c, "pages"))
            return sum(_accepts(self._config, words[word], *page) for page in earlier)

        return min(words, key=covered) if len(words) > 1 else next(iter(words))

    @property
    def _sections(self) -> dict[str, str]:
        return self._config.sitemap.sections


class _LossFinder:
    """Finds what each old entry has lost, unless the config or `shrink` explains it."""

    def __init__(self, build: Build, delta: Delta, shrink: Shrink) -> None:
        self._build, self._config, self._delta, self._shrink = build, build.config, delta, shrink
        self._unlinked_cause = cache(self._find_unlinked_cause)
        self.changed = delta.before.changed_settings(build.plan.snapshot.settings).__contains__

    def is_accepted(self, code: str, path: str) -> bool:
        return code not in self._config.locales or _accepts(self._config, self._shrink, code, path)

    @cached_property
    def lessened(self) -> list[tuple[str, Entry, Entry | None]]:
        """Each old URL that has lost something, with its entry and the one that it has become."""
        found = []
        for url, old in self._delta.old.items():
            now = self._delta.now(url) or self._forwarded.get(url)
            if now and not (now.has_less(old) or is_replaced_by_copy(old, now)):
                continue
            if not (self.is_accepted(old.locale, old.path) if now else self._is_explained(old)):
                found.append((url, old, now))
        return found

    def cause(self, what: _What, url: str, old: Entry, now: Entry | None) -> str:
        """Return the likely cause if an entry has lost this, and otherwise nothing."""
        if what == "pages":
            is_lost = not old.is_fallback and (now is None or now.is_fallback)
            return self._cause(url, old, now) if is_lost else ""
        # A page that is gone counts once, as a page. A fallback copy counts only by its links.
        if not _has(old, what) or (_has(now, what) if now else not old.is_fallback):
            return ""
        if what == "links":
            chain = () if now else self._config.locales[old.locale].fallbacks
            follows_accepted = any(self.is_accepted(other, old.path) for other in chain)
            return "" if follows_accepted else self._unlinked_cause(old.links, old.locale)
        # Another tool's dates and media need not be ones that this build should have.
        is_guarded = self._delta.before.is_ours and now is not None and not now.is_fallback
        return self._missing_cause(what, now) if now and is_guarded else ""

    @cached_property
    def _forwarded(self) -> dict[str, Entry]:
        """The removed URLs that each lead to a page of their own, which was listed before too."""
        successor = self._build.sources.successor
        targets = {url: to for url in self._delta.removed if (to := successor(url))}
        times = Counter([*targets.values(), *self._delta.moved.values()])
        spellings = {
            url: (to, to.removesuffix("/"), f"{to}/")
            for url, to in targets.items()
            if times[to] == 1
        }
        listed = self._build.state.find({to for own in spellings.values() for to in own})
        return {url: listed[to] for url, own in spellings.items() for to in own if to in listed}

    def _is_explained(self, old: Entry) -> bool:
        """Check whether the config, or `shrink`, accounts for a page's absence."""
        code, lookup = old.locale, self._build.omitted
        if self.is_accepted(code, old.path):
            return True
        if old.is_fallback and self.changed(f"locales.{code}.fallback"):
            return True
        page = lookup.page(self._config.locales[code], old.path)
        if page.omission and not self._delta.before.is_ours:
            return page.omission.kind not in _BY_MISTAKE
        omission = lookup.rule_omission(page.locale, old.path)
        # A redirect is written on purpose, but a noindex header can come from a staging site.
        if omission and omission.kind is Omit.HOST_NOINDEX:
            return self.changed("build.hosting")
        return omission is not None

    def _cause(self, url: str, old: Entry, now: Entry | None) -> str:
        if omission := self._build.omitted.listings[old.locale].omissions.get(old.path):
            return f"Each is now {omission}."
        if url in self._delta.same_content:
            return self._moved_cause
        copies = ", and fallback copies take their place" if now else ""
        return f"The source no longer has them{copies}."

    @cached_property
    def _moved_cause(self) -> str:
        example = readable(min(self._delta.new[u].path for u in self._delta.same_content.values()))
        return f"They have moved, as to {example}, and no redirect leads there: add those."

    def _find_unlinked_cause(self, links: str, code: str) -> str:
        old, new = self._delta.old, self._delta.new
        urls = set(Entry(links=links).links_by_tag.values())
        partners = [u for u in urls if u in old and old[u].locale != code]
        if any(url in new for url in partners):
            if self._config.has_rows:
                return "Likely the `key` column was renamed or is empty."
            return "Likely the heads lost their hreflang links."
        is_explained = all(self._is_explained(old[url]) for url in partners)
        return "" if is_explained else "Their translations are gone."

    def _missing_cause(self, what: _What, now: Entry) -> str:
        """Return why a page no longer has a date or media, or nothing if that is expected."""
        config, findings = self._config, self._findings
        source = f"the `{'lastmod' if what == 'dates' else what}` column was renamed or is empty"
        source = source if config.has_rows else "the template no longer writes them"
        if what != "dates":
            if (Kind.ITEM_LEFT_OUT, config.locales[now.locale].url(now.path)) in findings:
                source = "their files are missing, or their addresses are not valid"
            is_on = config.media.images if what == "images" else config.media.videos
            is_expected = not is_on or self.changed("build.sitemap.contentSelector")
            return "" if is_expected else f"Likely {source}."
        settings = "build.sitemap.lastmod", "build.sitemap.dateSelector"
        if not config.lastmod or any(map(self.changed, settings)):
            return ""
        if config.lastmod == "declared":
            return "" if (Kind.SAME_DATE, "") in findings else f"Likely {source}."
        if not self._build.has_stored_dates:
            missing = f"{config.lastmod_file} has no dates: restore it."
            return f"No history is deployed, and {missing}" if config.history else missing
        # A page that was edited has no date until it is stamped.
        if not config.history and any(kind == Kind.UNSTAMPED for kind, _ in findings):
            return ""
        return "Likely the `digest` column is empty, or `contentSelector` matches nothing."

    @cached_property
    def _findings(self) -> set[tuple[str, str]]:
        return {(each.kind, each.page) for each in self._build.remarks.findings}


def _accepts(config: Config, shrink: Shrink, code: str, path: str) -> bool:
    """A folder may be written with a locale's prefix, and is then that locale's alone."""
    for folder in shrink.folders:
        own = without_prefix(config, config.locales[code], folder) or folder
        if any(f"{stem(path)}/".startswith(f"{each.rstrip('/')}/") for each in (folder, own)):
            return True
    return code in shrink.codes


def _has(entry: Entry, what: str) -> bool:
    names = {"dates": "lastmod", "digests": "digest", "pages": "locale"}
    return bool(getattr(entry, names.get(what, what)))


def _text(entry: Entry) -> str:
    return entry.digest[:TEXT_DIGITS]


def _first_folder(path: str) -> str:
    first = path.partition("?")[0][1:].partition("/")[0]
    return f"/{first}/" if first else ""


def _all_word(config: Config) -> str:
    return "true" if "yes" in config.locales else "yes"


def _source(config: Config) -> str:
    return "export" if config.has_rows else "build"
