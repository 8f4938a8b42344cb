"""`pagedeck-tasks why`: one URL's fate."""

import os

from doit.exceptions import InvalidDodoFile
from doit.loader import get_module

from pagedeck_tasks.config.model import Locale, Tree, shelved
from pagedeck_tasks.faults import Fault, Refusal, few, report, shown
from pagedeck_tasks.files.blocks import blocks_of
from pagedeck_tasks.files.shards import shards_by_locale
from pagedeck_tasks.pages.links import links_of
from pagedeck_tasks.pages.lookup import Pages
from pagedeck_tasks.paths import spell
from pagedeck_tasks.project import Project
from pagedeck_tasks.publish.records import load_record
from pagedeck_tasks.publish.standing import intact
from pagedeck_tasks.reasons.signature import shard_signature
from pagedeck_tasks.sources.html.judge import COPY, REFRESH, locale_at
from pagedeck_tasks.tasks.rules import SitemapRules
from pagedeck_tasks.urls import resolve


def why(text: str) -> str:
    project = _project().anew(read_only=True)
    config = project.config
    if config.sitemap is None:
        return f"{text} is not listed: {config.file} has no [build.sitemap]."
    url = resolve(text, f"{config.origin}/") if text.lower().startswith(("/", "http")) else None
    if url is None:
        remedy = f"Give a full URL, such as {config.trees[0].url}/."
        raise Refusal(Fault("URL", f"{shown(text)} is not a URL", remedy))
    tree = next((each for each in config.trees if each.holds(url)), None)
    if tree is None:
        return f"{url} is not listed: the site is at {few([f'{t.url}/' for t in config.trees])}."
    return "\n".join(_in_tree(project, tree, url))


def _project() -> Project:
    if not os.path.isfile("dodo.py"):
        raise Refusal(Fault("dodo.py", "is not in this folder", "Run the command beside it."))
    try:
        found = vars(get_module("dodo.py")).values()
    except InvalidDodoFile as error:
        raise Refusal(Fault("dodo.py", "cannot be loaded", str(error))) from None
    for rules in found:
        if isinstance(rules, SitemapRules):
            return rules.project
    raise Refusal(Fault("dodo.py", "has no SitemapRules", "Assign them to a name in it."))


def _in_tree(project: Project, tree: Tree, url: str) -> list[str]:
    config, address = project.config, url.removeprefix(tree.url)
    locale = locale_at(config, tree, address)
    if locale is None:
        return [f"{url} is not listed: it is under no locale's prefix."]
    pages = Pages(config, project.routes())
    locale, path = _page_at(pages, tree, locale, address)
    listing = pages.listings[locale.code]
    if (key := pages.keys[locale.code].get(path)) is not None:
        lines = _listed(project, pages, locale, key, url)
    elif path in listing.left_out:
        lines = _left_out(project, pages, locale, path, url)
    else:
        lines = _absent(pages, locale, path, url)
    if listing.faults:
        lines += [f"Locale {locale.code} cannot be built as it is:", report(listing.faults)]
    return lines


def _page_at(pages: Pages, tree: Tree, nearest: Locale, address: str) -> tuple[Locale, str]:
    """A table may give a locale a page under another's prefix, so each is asked."""
    config, found = pages.config, []
    for locale in (nearest, *(config.locales[code] for code in tree.codes)):
        if address.startswith(locale.prefix):
            rest, find = address.removeprefix(locale.prefix), pages.routes[locale.code].find
            tidy = spell(rest or "/", config.trailing_slash) if rest[:1] in "/" else rest
            found += [(locale, find(rest)), (locale, find(tidy))]
    known = (
        (locale, path)
        for locale, path in found
        if path in pages.keys[locale.code] or path in pages.listings[locale.code].left_out
    )
    return next(known, found[1])


def _listed(project: Project, pages: Pages, locale: Locale, key: str, url: str) -> list[str]:
    config, listing = project.config, pages.listings[locale.code]
    links = links_of(config, locale.code, pages.versions(key))
    lender = listing.lenders.get(key, locale.code)
    source = pages.routes[lender]
    respelled = "" if links.canonical == url else f" as {links.canonical}"
    borrowed = "" if lender == locale.code else f", as a fallback copy from {lender}"
    lines = [
        f"{url} is listed{respelled}.",
        f"  locale:   {locale.code}{borrowed}",
        f"  given by: {source.place(source.paths[key])}",
        f"  file:     {_file(project, pages, locale, key)}",
    ]
    if date := listing.dates.get(key):
        lines.append(f"  lastmod:  {date}")
    lines.append(f"  versions:{'' if links.alternates else ' no others'}")
    return lines + [f"    {tag:<10} {href}" for tag, href in links.alternates]


def _left_out(project: Project, pages: Pages, locale: Locale, path: str, url: str) -> list[str]:
    own, reason = pages.routes[locale.code], pages.listings[locale.code].left_out[path]
    lines = [f"{url} is not listed: it is {reason}."]
    if path in own.paths.values():
        lines.append(f"  given by: {own.place(path)}")
    if reason in (COPY, REFRESH) and (built := project.html.site.locate(url)):
        target = built.resolve(built.facts.refresh or built.facts.canonical)
        lines.append(f"  leads to: {target}")
    return lines


def _absent(pages: Pages, locale: Locale, path: str, url: str) -> list[str]:
    for rule in pages.config.rules:
        if rule.code in (None, locale.code) and rule.path == path:
            return [f"{url} is not listed: it is {rule.kind} ({rule.place})."]
    lines = [f"{url} is not listed: {locale.code} has no such page."]
    other = path.removesuffix("/") if path.endswith("/") else f"{path}/"
    if other in pages.keys[locale.code]:
        lines.append(f"  but this is: {locale.root}{other}")
    return lines


def _file(project: Project, pages: Pages, locale: Locale, key: str) -> str:
    config = project.config
    shards = shards_by_locale(config, list(blocks_of(config, pages.listings)), pages.listings)
    shard = next(s for s in shards[locale.code] if any(key in block.keys for block in s.blocks))
    record = load_record(project.state, locale.code)
    written = any(
        child.signature == shard_signature(shard) and intact(config, locale.folder, child)
        for child in (record.children_for(locale) if record else ())
    )
    file = shelved(locale.folder, shard.name)
    return file if written else f"{file}, after the next `doit sitemap`"
