"""`pagedeck-tasks why` reports whether a URL is listed and, if it is not, why."""

import json
import os
import sys
from functools import partial
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import InputError, few, os_errors, report, shown
from pagedeck_tasks.base.store import run_lock
from pagedeck_tasks.base.urls import bare_host, normalize_url, origin_in, resolve
from pagedeck_tasks.config.model import Config, Locale, Shrink, Tree, file_in
from pagedeck_tasks.pages.listing import Page
from pagedeck_tasks.pages.model import Extras, Omit, links_of
from pagedeck_tasks.pages.patterns import PagePatterns
from pagedeck_tasks.pages.template import Changed
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.publish.ownership import intact_files, names_in_trees
from pagedeck_tasks.publish.records import load_record
from pagedeck_tasks.site import Site
from pagedeck_tasks.state.dating import Edits, stored_digests
from pagedeck_tasks.state.deployment import refresh_copy
from pagedeck_tasks.state.files import FileState
from pagedeck_tasks.survey.last_state import refuse_losses
from pagedeck_tasks.survey.survey import own_pages

_PARTS = {
    Changed.PROSE | Changed.SHORT_TEXTS: "its text",
    Changed.HEAD: "its title, description or structured data",
    Changed.LINKS: "its links or images",
}
_NO_LOCALE = "it is under no locale's prefix"


class Absence(NamedTuple):
    """Why a URL is not listed."""

    reason: str
    relation: str = ""
    """How it is related to the `other` URL, as in "leads to"."""
    other: str = ""


def why(site: Site, text: str) -> str:
    config = site.config
    if not config.has_sitemap:
        return f"{text} is not listed: {config.file} has no [build.sitemap]."
    url = resolve(text, f"{config.origin}/") if text.lower().startswith(("/", "http")) else None
    if url is None:
        remedy = f"Give a full URL, such as {config.trees[0].url('')}."
        raise InputError("URL", f"{shown(text)} is not a URL", remedy)
    if url in config.sitemap.external:
        return f"{url} is another team's sitemap, which the index names (build.sitemap.external)."
    if (tree := config.tree_at(url)) is None:
        return f"{url} is not listed: {_elsewhere(config)}."
    if config.history:
        _read_deployment(site)
    try:
        first, *rest = _next_build(site, tree, url)
    except InputError as error:
        first, rest = "nothing changes, since it will be refused.", [report(error.faults)]
    return "\n".join([f"Now: {_published(config, tree, url)}", f"Next build: {first}", *rest])


def why_not_listed(site: Site, text: str) -> Absence:
    """Return the reason that `why` gives, for a full URL that is not in the built sitemaps."""
    config = site.config
    if (url := normalize_url(text)) is None:
        return Absence("it is not a valid URL")
    if not config.tree_at(url):
        path = url.removeprefix(origin_in(url))
        own = (t.origin + path for t in config.trees if bare_host(t.origin) == bare_host(url))
        listed = (p.url for p in map(site.page_at, own) if p and p.key is not None)
        return Absence(_elsewhere(config), "listed as", next(listed, ""))
    if (page := site.page_at(url)) is None:
        return Absence(_NO_LOCALE, "leads to", site.redirect(url) or "")
    if page.key is not None:
        if page.url == text:
            return Absence("it is new, and the next build will list it")
        return Absence("it is listed in another spelling", "listed as", page.url)
    if target := _target(site, page, url):
        return Absence(_reason(page), "leads to", target)
    return Absence(_reason(page), "listed as", _other_spelling(site, page))


def _read_deployment(site: Site) -> None:
    """Bring the copy of the deployed history up to date, as the next build would."""
    store, pages = site.store._replace(read_only=False), partial(own_pages, site)
    try:
        with os_errors("written", store.folder):
            store.prepare()
            lock = run_lock(store)
        try:
            refresh_copy(site.config, store, pages, may_be_offline=True, is_fresh=False)
        finally:
            lock.release()
    except InputError as error:
        print(f"Dates may be out of date. {error.faults[0].on_one_line()}", file=sys.stderr)


def _elsewhere(config: Config) -> str:
    return f"the site is at {few([tree.url('') for tree in config.trees])}"


def _published(config: Config, tree: Tree, url: str) -> str:
    files = FileState.on_disk(config, names_in_trees(config, tree.codes))
    if entry := files.find([url]).get(url):
        return f"the URL is in {entry.file}."
    return f"the URL is in no sitemap in {tree.folder}."


def _next_build(site: Site, tree: Tree, url: str) -> list[str]:
    config = site.config
    if (page := site.page_at(url)) is None:
        return [f"{url} is not listed: {_NO_LOCALE}.", *_hints(config, tree, url)]
    refuse_losses(site, Shrink())
    if page.key is not None:
        lines = _listed(site, page, page.key, url)
    else:
        lines = _not_listed(site, page, url)
        if not page.has_source:
            lines += _hints(config, tree, url)
    if PagePatterns(config, config.dynamic).matches(page.locale.code, page.path):
        lines.append("  An application serves it (build.dynamic), so it needs a row and no file.")
    if faults := site.listings[page.locale.code].faults:
        lines += [f"Locale {page.locale.code} cannot be built as it is:", report(faults)]
    return lines


def _listed(site: Site, page: Page, key: str, url: str) -> list[str]:
    config, code, path = site.config, page.locale.code, page.path
    listing, links = site.listings[code], links_of(config, code, site.lookup.versions(key))
    respelled = "" if page.url == url else f" as {page.url}"
    original, place = listing.fallback_from.get(path), listing.place(path)
    is_document = PagePatterns(config, config.documents).matches(code, path)
    lines = [
        f"{url} is listed{respelled}.",
        f"  locale:   {code}" + (f", as a fallback copy from {original}" if original else ""),
        f"  given by: {place}" + (", as a document (build.documents)" if is_document else ""),
        f"  file:     {_file(site, page.locale, key)}",
    ]
    extras = listing.extras.get(path, Extras())
    news = extras.published and f"{extras.title} ({extras.published})"
    own_findings = (
        each for each in listing.findings if each.page == path and each.kind == Kind.ITEM_LEFT_OUT
    )
    details = {
        "lastmod": extras.lastmod,
        "dated": _dated(site, code, path) if config.lastmod and config.reads_content else "",
        "images": few(extras.images.splitlines()),
        "videos": few([dict(video)["title"] for video in json.loads(extras.videos or "[]")]),
        "news": "no, it is over 48 hours old" if path in listing.old_news else news,
        "left out": "; ".join(each.problem for each in own_findings),
    }
    lines += [f"  {name + ':':<10}{text}" for name, text in details.items() if text]
    lines.append(f"  versions:{'' if links.alternates else ' no others'}")
    return lines + [f"    {tag:<10} {href}" for tag, href in links.alternates]


def _dated(site: Site, code: str, path: str) -> str:
    """Say when a page was last dated, and what has changed in it since."""
    listings = site.listings
    earlier = site.build.earlier(listings)
    if (line := earlier.lines.get(code, {}).get(path)) is None:
        return "not yet, since it is new"
    edits, when = Edits(site.config, listings, earlier), line.date or "never"
    if not (line.digest and path in listings[code].digests):
        return f"{when}; there is no digest to compare"
    if path in edits.held[code]:
        return f"{when}; only its template has changed since"
    if path in edits.edited[code]:
        changed = edits.edited[code][path] or Changed(0)
        parts = "; ".join(name for part, name in _PARTS.items() if part & changed)
        return f"{when}; changed since: {parts or 'a date, a link or a text that others have too'}"
    if path in listings[code].built_digests:
        return f"{when}; its text and links have not changed since"
    is_same = line.digest == stored_digests(listings[code])[path]
    return f"{when}; its `digest` has {'not ' if is_same else ''}changed since"


def _not_listed(site: Site, page: Page, url: str) -> list[str]:
    lines = [f"{url} is not listed: {_reason(page)}."]
    if page.has_source:
        lines.append(f"  given by: {site.listings[page.locale.code].place(page.path)}")
    elif other := _other_spelling(site, page):
        lines.append(f"  but this is: {other}")
    if target := _target(site, page, url):
        lines.append(f"  leads to: {target}")
    return lines


def _reason(page: Page) -> str:
    return f"it is {page.omission}" if page.omission else f"{page.locale.code} has no such page"


def _other_spelling(site: Site, page: Page) -> str:
    """Return the listed URL that differs only by a trailing slash or a query, if there is one."""
    path = page.path.partition("?")[0]
    others = path, path.removesuffix("/") if path.endswith("/") else f"{path}/"
    keys = site.listings[page.locale.code].keys
    return next((page.locale.url(other) for other in others if other in keys), "")


def _target(site: Site, page: Page, url: str) -> str | None:
    """Return where the canonical or a redirect of an unlisted URL leads."""
    is_copy = page.omission and page.omission.kind in (Omit.COPY, Omit.BAD_CANONICAL)
    if is_copy and (built := site.html.locate(url)):
        return built.resolve(built.tags.canonical)
    return site.redirect(url) if page.omission or not page.has_source else None


def _hints(config: Config, tree: Tree, url: str) -> list[str]:
    """Return hints on what else may be at a URL that is not a page of this site."""
    file = tree.file(tree.name_at(url))
    if os.path.isfile(config.at(file)) and not file.lower().endswith((".html", ".htm")):
        return [f"  {file} is a document, and is listed only if `build.documents` names it."]
    above = (each for each in config.external_of(tree) if url.startswith(each.rpartition("/")[0]))
    return [f"  It may be in {each}, which is another team's (external)." for each in above]


def _file(site: Site, locale: Locale, key: str) -> str:
    shard = site.build.plan.shard_of(locale.code, key)
    signature = site.build.plan.signature(locale.code).shards[shard.name]
    files = intact_files(site.config, {locale.code: load_record(site.store, locale.code)})
    written = any(each.signature == signature for each in files[locale.code])
    file = file_in(locale.folder, shard.name)
    return file if written else f"{file}, after the next `doit sitemap`"
