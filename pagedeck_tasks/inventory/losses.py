"""Finds what each entry of an earlier inventory has lost, unless the config explains it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from typing import Literal, NamedTuple

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.urls import readable
from pagedeck_tasks.inventory.compare import Difference
from pagedeck_tasks.inventory.inventory import Entry
from pagedeck_tasks.pages.model import Extras, Omit
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.site import Site

What = Literal["pages", "links", "dates", "images", "videos"]

_DEEPEST_MOUNT = 5
_SAMPLE = 2000
_UNPAIRED = (
    "Likely the `key` column was renamed or is empty, or the heads lost their hreflang links."
)


class Loss(NamedTuple):
    what: What
    code: str
    path: str
    cause: str


class _Successor(NamedTuple):
    code: str
    key: str


class Losses:
    """Compares the old entries of a difference with the site's pages as they are now."""

    def __init__(self, site: Site, difference: Difference, accepted: Collection[str]) -> None:
        """The user has `accepted` the losses of these locales."""
        self._site, self._config = site, site.config
        self._difference, self._accepted = difference, accepted
        self._urls: dict[str, list[str]] = defaultdict(list)
        for url, entry in difference.old.items():
            self._urls[site.locales.code_of(url, entry.locale)].append(url)
        self._base_url = cache(self._find_base_url)
        self._by_stem = cache(lambda c: {stem(p): k for k, p in site.listings[c].paths.items()})
        self._partners = cache(self._find_partners)

    def of(self, code: str) -> Iterator[Loss]:
        for url in self._urls[code]:
            old, new = self._difference.old[url], self._difference.new.get(url)
            may_be_copy = new is not None and new.is_fallback is not False
            if new is None or new.has_less(old) or (may_be_copy and self._has_fallback(code)):
                yield from self._losses(code, url, old)

    def earlier_paths(self, code: str, what: What) -> Iterator[str]:
        """Yield the paths of a locale's own pages, or of its entries that had links, and so on."""
        listing, base_url = self._site.listings[code], self._config.locales[code].base_url
        # A fallback copy has its original's date and media, whatever the locale's own have lost.
        copies = () if what in ("pages", "links") else listing.fallback_from
        for url in self._urls[code]:
            entry, path = self._difference.old[url], self._path(code, url)
            had_it = not self._was_fallback(code, url) if what == "pages" else _has(entry, what)
            if had_it and path not in copies:
                yield path
        # Every other entry is the same as it is now.
        for key, path in listing.paths.items():
            is_same = base_url + path not in self._difference.new and path not in copies
            if is_same and self._has_now(code, key, what):
                yield path

    def replaced_by_fallbacks(self) -> list[str]:
        """Return the URLs that only seem to have moved: a fallback copy has taken their place."""
        return [
            url
            for code in filter(self._has_fallback, self._config.locales)
            for url in self._urls[code]
            if url in self._difference.moved and not self._was_fallback(code, url)
            if (now := self._listed_at(self._difference.moved[url])) and self._is_fallback(now)
        ]

    def _losses(self, code: str, url: str, old: Entry) -> Iterator[Loss]:
        path, was_fallback = self._path(code, url), self._was_fallback(code, url)
        now = self._successor(code, url, path)
        if now is None and self._is_explained(code, path, was_fallback):
            return
        if not was_fallback and (now is None or self._is_fallback(now)):
            yield Loss("pages", code, path, self._cause(code, path, now))
        if old.links and not (now and self._has_now(*now, "links")):
            follows_accepted = now is None and was_fallback and self._has_accepted_original(code)
            if not follows_accepted and (cause := self._unlinked_cause(code, old)):
                yield Loss("links", code, path, cause)
        # Another tool's dates and media need not be ones that this build should have.
        if now and self._difference.before.is_ours and not self._is_fallback(now):
            for what in ("dates", "images", "videos"):
                is_lost = _has(old, what) and not self._has_now(*now, what)
                if is_lost and (cause := self._missing_cause(what, now)):
                    yield Loss(what, code, path, cause)

    def _successor(self, code: str, url: str, path: str) -> _Successor | None:
        """Return where an old entry is listed now, if it is."""
        difference, listing = self._difference, self._site.listings[code]
        if (key := listing.keys.get(path)) is not None:
            return _Successor(code, key)
        target = url if url in difference.new else difference.moved.get(url)
        if found := self._listed_at(target or self._redirects.get(url)):
            return found
        if self._base_url(code) == self._config.locales[code].base_url:
            return None
        # The locale has moved, and its pages may have other spellings or slugs as well.
        keys = [self._by_stem(code).get(stem(path))]
        for other, its_path in self._partners(difference.old[url].links).items():
            keys.append(self._site.listings[other].keys.get(its_path))
        return next((_Successor(code, k) for k in keys if k and k in listing.paths), None)

    @cached_property
    def _redirects(self) -> dict[str, str]:
        """The removed URLs that each redirect to an address of their own."""
        targets = {url: to for url in self._difference.removed if (to := self._site.redirect(url))}
        shared = Counter([*targets.values(), *self._difference.moved.values()])
        return {url: target for url, target in targets.items() if shared[target] == 1}

    def _listed_at(self, url: str | None) -> _Successor | None:
        page = self._site.page_at(url) if url else None
        return _Successor(page.locale.code, page.key) if page and page.key is not None else None

    def _is_explained(self, code: str, path: str, was_fallback: bool) -> bool:
        """Check whether the config, or `shrink`, accounts for a page's absence."""
        if code in self._accepted or (was_fallback and self._changed(f"locales.{code}.fallback")):
            return True
        omission = self._site.lookup.rule_omission(self._config.locales[code], path)
        # A redirect is written on purpose, but a noindex header can come from a staging site.
        if omission and omission.kind is Omit.HOST_NOINDEX:
            return self._changed("build.hosting")
        return omission is not None

    def _cause(self, code: str, path: str, now: _Successor | None) -> str:
        if omission := self._site.listings[code].omissions.get(path):
            return f"Each is now {omission}."
        if self._config.history and (code, path) in self._site.revision.moved:
            return self._moved_cause
        copies = ", and fallback copies take their place" if now else ""
        return f"The source no longer has them{copies}."

    @cached_property
    def _moved_cause(self) -> str:
        example = readable(min(self._site.revision.moved.values()))
        return f"They have moved, as to {example}, and no redirect leads there: add those."

    def _unlinked_cause(self, code: str, old: Entry) -> str:
        listings = self._site.listings
        partners = [(c, path) for c, path in self._partners(old.links).items() if c != code]
        if any(path in listings[other].keys for other, path in partners):
            return _UNPAIRED
        is_explained = all(self._is_explained(other, path, True) for other, path in partners)
        return "" if is_explained else "Their translations are gone."

    def _missing_cause(self, what: What, now: _Successor) -> str:
        """Return why a page no longer has a date or media, or nothing if that is expected."""
        config, listing = self._config, self._site.listings[now.code]
        source = f"the `{'lastmod' if what == 'dates' else what}` column was renamed or is empty"
        source = source if config.has_rows else "the template no longer writes them"
        if what != "dates":
            if (now.code, listing.paths[now.key]) in self._with_items_left_out:
                source = "their files are missing, or their addresses are not valid"
            is_on = config.media.images if what == "images" else config.media.videos
            return f"Likely {source}." * (
                is_on and not self._changed("build.sitemap.contentSelector")
            )
        settings = ("lastmod", "dateSelector")
        if not config.lastmod or any(self._changed(f"build.sitemap.{key}") for key in settings):
            return ""
        if config.lastmod == "declared":
            return "" if now.code in self._with_build_dates else f"Likely {source}."
        if listing.paths[now.key] not in listing.digests:
            return "Likely the `digest` column is empty, or `contentSelector` matches nothing."
        # A page that was edited has no date until it is stamped.
        is_stamped = config.history or self._site.dates.lastmods.pages is not None
        return "" if is_stamped else f"{config.lastmod_file} has no dates: restore it."

    @cached_property
    def _with_build_dates(self) -> set[str]:
        listings = self._site.listings.items()
        return {c for c, own in listings if any(f.kind == Kind.SAME_DATE for f in own.findings)}

    @cached_property
    def _with_items_left_out(self) -> set[tuple[str, str]]:
        findings = ((c, f) for c, own in self._site.listings.items() for f in own.findings)
        return {(code, each.page) for code, each in findings if each.kind == Kind.ITEM_LEFT_OUT}

    def _was_fallback(self, code: str, url: str) -> bool:
        """Files do not mark fallback copies, so detect one by its original's path and date."""
        old = self._difference.old[url]
        if old.is_fallback is not None or not self._has_fallback(code):
            return bool(old.is_fallback)
        path, partners = self._path(code, url), self._partners(old.links)
        for other in self._config.locales[code].fallbacks:
            if other in partners and (partners[other] or "/") == (path or "/"):
                original = self._difference.old.get(self._base_url(other) + partners[other])
                return (original or self._difference.new.get(url) or old).lastmod == old.lastmod
        return False

    def _is_fallback(self, now: _Successor) -> bool:
        listing = self._site.listings[now.code]
        return listing.paths[now.key] in listing.fallback_from

    def _has_fallback(self, code: str) -> bool:
        return bool(self._config.locales[code].fallbacks)

    def _has_accepted_original(self, code: str) -> bool:
        return any(other in self._accepted for other in self._config.locales[code].fallbacks)

    def _has_now(self, code: str, key: str, what: What) -> bool:
        listings = self._site.listings
        if what == "links":
            return any(key in each.paths for other, each in listings.items() if other != code)
        if what == "pages":
            return listings[code].paths[key] not in listings[code].fallback_from
        return _has(listings[code].extras.get(listings[code].paths[key], Extras()), what)

    def _changed(self, setting: str) -> bool:
        before = self._difference.before.settings
        return (
            before is not None and before.get(setting) != self._site.plan.snapshot.settings[setting]
        )

    def _path(self, code: str, url: str) -> str:
        return _below(url, self._base_url(code).count("/") - 2)

    def _find_partners(self, links: str) -> dict[str, str]:
        """Return the paths that some links name, in the locales that still exist."""
        urls = {
            self._site.locales.code_of(url, tag): url
            for tag, url in Entry(links=links).links_by_tag.items()
            if tag != X_DEFAULT
        }
        return {c: self._path(c, url) for c, url in urls.items() if c in self._config.locales}

    def _find_base_url(self, code: str) -> str:
        """Infer a locale's old base URL. Origin, base and prefix may all have changed since."""
        present, urls = self._config.locales[code].base_url, self._urls[code]
        if code in self._difference.before.base_urls:
            return self._difference.before.base_urls[code]
        paths, old, new = self._site.listings[code].keys, self._difference.old, self._difference.new
        # An address that is in both inventories shows that the locale has not moved.
        if not urls or any(present + path in old or present + path not in new for path in paths):
            return present
        stems = {stem(path) for path in paths}
        depth = max(
            [present.count("/") - 2, *range(_DEEPEST_MOUNT)],
            key=lambda depth: len({stem(_below(url, depth)) for url in urls[:_SAMPLE]} & stems),
        )
        return "/".join(urls[0].split("/")[: depth + 3])


def _has(entry: Entry | Extras, what: What) -> bool:
    return bool(getattr(entry, "lastmod" if what == "dates" else what))


def _below(url: str, depth: int) -> str:
    """Return a URL's path without its first folders."""
    parts = url.split("/", depth + 3)
    return f"/{parts[-1]}" if len(parts) > depth + 3 else ""
