"""`diff` compares two sets of sitemaps. Under doit, the new one is the built trees."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TextIO

from pagedeck_tasks.base.dates import present
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, few, printable
from pagedeck_tasks.base.store import Record, Store
from pagedeck_tasks.base.urls import exact_url, origin_in, readable
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.config.model import DEPLOYED, Config, Shrink, Tree
from pagedeck_tasks.network.options import Options
from pagedeck_tasks.site import Site
from pagedeck_tasks.state.delta import Delta, changed_links, compare
from pagedeck_tasks.state.deployment import place_of
from pagedeck_tasks.state.discovery import RemoteDiscovery, built_files, names_a_file
from pagedeck_tasks.state.files import in_site
from pagedeck_tasks.state.model import MemoryState, is_replaced_by_copy
from pagedeck_tasks.survey.guard import guard

_LABELS = {kind: kind for kind in ("added", "removed", "moved", "redated", "relinked")}
_LABELS["media"] = "with other media"
_SHOWN = 10


class _LatestDiff(NamedTuple):
    """The first few changes of the latest diff, for the report."""

    ok: bool
    summary: str
    against: str
    at: str
    faults: list[str]
    samples: dict[str, tuple[int, list[tuple[str, str]]]]


LATEST_DIFF = Record("diff", _LatestDiff)
LATEST_REMOVED = Record("diff-removed", list[str])
"""The URLs that the latest diff found removed or moved."""


class Outcome:
    """A difference, as text, Markdown or JSON. There is none if a file was not read in full."""

    def __init__(self, delta: Delta | None, faults: list[Diagnostic], site: Site | None) -> None:
        self.faults, self._site, self._is_compared = faults, site, delta is not None
        self._delta = delta or Delta(MemoryState({}), {}, {})
        self._changes = {kind: urls for kind, urls in self._delta.urls().items() if urls}

    def write_json(self, stream: TextIO) -> None:
        """Write one item at a time, each on its own line, since there may be millions."""
        head = {
            "ok": not self.faults,
            "summary": self._summary(),
            "faults": [fault.on_one_line() for fault in self.faults],
            "locales": self._by_locale(),
        }
        stream.write(json.dumps(head, indent=2).removesuffix("\n}"))
        for kind in _LABELS:
            stream.write(f',\n  "{kind}": [')
            for at, url in enumerate(self._changes.get(kind, ())):
                stream.write(f"{',' if at else ''}\n    {json.dumps(self._item(kind, url))}")
            stream.write("\n  ]" if kind in self._changes else "]")
        stream.write("\n}\n")

    def text(self) -> str:
        lines = [f"{_plain(code)}: {_in_words(own)}" for code, own in self._by_locale().items()]
        for label, (total, samples) in self._samples().items():
            lines += [f"{label}:", *(f"  {url}  {remark}".rstrip() for url, remark in samples)]
            if total > _SHOWN:
                lines.append(f"  ... and {total - _SHOWN:,} more")
        return "\n".join([*lines, self._summary()])

    def markdown(self) -> str:
        lines, kinds = ["### Sitemap changes", "", self._summary()], list(self._changes)
        for fault in self.faults:
            lines += ["", f"**Failed:** {_code(fault.on_one_line())}"]
        if kinds:
            table = [["Locale", *(_LABELS[k] for k in kinds)], ["---", *["--:"] * len(kinds)]]
            for code, own in self._by_locale().items():
                table.append([_code(code), *(f"{own[kind]:,}" for kind in kinds)])
            lines += ["", *(f"| {' | '.join(cells)} |" for cells in table)]
        for label, (total, samples) in self._samples().items():
            lines += ["", f"**{label.capitalize()}**", ""]
            for url, remark in samples:
                lines.append(f"- {_code(url)} {_code(remark)}" if remark else f"- {_code(url)}")
            if total > _SHOWN:
                lines.append(f"- and {total - _SHOWN:,} more")
        return "\n".join(lines)

    def keep(self, store: Store, place: str) -> None:
        """Save the first few changes for the report."""
        faults = list(map(str, self.faults[:_SHOWN]))
        latest = _LatestDiff(not faults, self._summary(), place, present(), faults, self._samples())
        store.try_save(LATEST_DIFF, latest)
        if self._is_compared:
            store.try_save(LATEST_REMOVED, sorted([*self._delta.removed, *self._delta.moved]))

    def _summary(self) -> str:
        if not self._is_compared:
            return "Nothing was compared, since a sitemap was not read in full."
        totals = {kind: len(urls) for kind, urls in self._changes.items()}
        return f"URLs: {_in_words(totals)}." if totals else "The sitemaps list the same."

    def _by_locale(self) -> dict[str, Counter[str]]:
        """Count the changes of each kind."""
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for kind, urls in self._changes.items():
            for url in (self._delta.moved.get(each, each) for each in urls):
                code = (self._delta.new.get(url) or self._delta.old[url]).locale
                code = self._site.sources.locales.code_of(url, code) if self._site else code
                found[code or "(none)"][kind] += 1
        return dict(sorted(found.items()))

    def _samples(self) -> dict[str, tuple[int, list[tuple[str, str]]]]:
        """Return the number of changes of each kind, with the first few and a remark on each."""
        return {
            _LABELS[kind]: (len(urls), [_sample(kind, self._item(kind, u)) for u in urls[:_SHOWN]])
            for kind, urls in self._changes.items()
        }

    def _item(self, kind: str, url: str) -> dict[str, Any]:
        old, new = self._delta.old, self._delta.new
        if kind == "moved":
            return {"from": url, "to": self._delta.moved[url]}
        if kind == "redated":
            return {"url": url, "old": old[url].lastmod or None, "new": new[url].lastmod or None}
        if kind == "relinked":
            return {"url": url, "links": [e._asdict() for e in changed_links(old[url], new[url])]}
        if kind == "removed" and self._site:
            why = self._site.build.omitted.why_gone(url)
            return {"url": url, "why": why, "redirect": self._site.redirect(url)}
        return {"url": url}


def _sample(kind: str, item: dict[str, Any]) -> tuple[str, str]:
    if kind == "moved":
        return _plain(f"{item['from']} -> {item['to']}"), ""
    remark = ""
    if kind == "redated":
        remark = f"({item['old'] or 'no date'} -> {item['new'] or 'no date'})"
    elif kind == "relinked":
        remark = f"({few([_link_change(**link) for link in item['links']])})"
    elif "why" in item:
        redirect = item["redirect"] and f"a redirect leads to {item['redirect']}"
        remark = f"({item['why']}; {redirect or 'no redirect covers it'})"
    return _plain(item["url"]), _plain(remark)


def _link_change(hreflang: str, old: str | None, new: str | None) -> str:
    if old and new:
        return f"{hreflang} changed: {old} -> {new}"
    return f"{hreflang} added: {new}" if new else f"{hreflang} removed: {old}"


def _in_words(numbers: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {_LABELS[kind]}" for kind, number in numbers.items())


def _plain(text: str) -> str:
    return printable(readable(text))


def _code(text: str) -> str:
    return "`{}`".format(_plain(text).replace("`", "'").replace("|", "%7C"))


@gc_disabled()
def diff_places(old_place: str, new_place: str, options: Options) -> Outcome:
    origins = {origin_in(url) for url in map(exact_url, (old_place, new_place)) if url}
    if options.headers and len(origins) > 1 and not options.via:
        remedy = "Give one of the two as a folder."
        raise InputError("--header", "would go to two hosts", remedy)
    with discoveries(options) as discovery:
        old, new = discovery(), discovery()
        old.add(old_place)
        new.add(new_place)
        difference = compare(old.state, new.state)
    unread = list(dict.fromkeys(old.state.unread + new.state.unread))
    return Outcome(None if unread else difference, unread, None)


@gc_disabled()
def diff_site(site: Site, place: str, options: Options, shrink: Shrink) -> Outcome:
    config = site.config
    if not config.has_sitemap:
        remedy = "To compare any two sets, use `pagedeck-tasks diff OLD NEW`."
        raise InputError(config.file, "has no [build.sitemap]", remedy)
    with discoveries(options, config.sitemap.external) as discovery:
        old = discovery()
        new = built_files(config, add_place(old, config, "--against", place))
        delta = compare(old.state, new, site.sources.successor)
        if unread := list(dict.fromkeys(old.state.unread + new.unread)):
            return Outcome(None, unread, site)
    if place == DEPLOYED and not config.history:
        from pagedeck_tasks.commands.notify import expect_changes

        expect_changes(site.store, delta)
    faults = []
    # Without any loss, the pages need not be read.
    if any(locale.fallbacks for locale in config.locales.values()) or delta.has_losses():
        pages = in_site(delta, site.sources, site.build.state)
        faults = guard(site.build, [(pages, config.locales)], shrink, "diff")
        for url, target in list(delta.moved.items()):
            # A page only seems to have moved if a fallback copy has taken its place.
            if is_replaced_by_copy(pages.old.get(url), pages.new.get(target)):
                delta.undo_move(url)
    return Outcome(delta, faults, site)


def add_place(discovery: RemoteDiscovery, config: Config, option: str, place: str) -> list[Tree]:
    """Add the sitemaps at a place, and return the trees that they stand for."""
    if not place:
        remedy = f"Give a folder, a sitemap file, a URL, or `{DEPLOYED}` for the site's own hosts."
        raise InputError(option, "is missing", remedy)
    url = (exact_url(place) or "").rstrip("/")
    own = {t: t.base_url for t in config.trees if place == DEPLOYED or url == t.base_url}
    if place == DEPLOYED and "://" in (config.history or ""):
        own = {tree: place_of(config, tree) for tree in own}
    elif url and not (own or names_a_file(url) or config.tree_at(url)):
        # The site at another address stands for this one, as production does for a preview.
        own = dict.fromkeys(filter(config.is_main, config.trees), url)
    for tree, base_url in own.items():
        index = f"{base_url}/{config.sitemap.index_name}"
        if base_url == tree.base_url:
            discovery.add_host(base_url, index)
        else:
            discovery.add_copy(base_url, index, tree.base_url)
    if not own:
        discovery.add(place)
    return [*own] or [t for t in config.trees if url.startswith(f"{t.origin}/")] or [*config.trees]


@contextmanager
def discoveries(
    options: Options, skipped: tuple[str, ...] = ()
) -> Iterator[Callable[[], RemoteDiscovery]]:
    """Yield a factory. What its discoveries download is kept until the block ends."""
    # The report reads this module's records, and has no need of an HTTP client.
    from pagedeck_tasks.network.server import Servers

    with closing(Servers(options)) as servers, TemporaryDirectory() as scratch:
        yield partial(RemoteDiscovery, servers, scratch, skipped)
