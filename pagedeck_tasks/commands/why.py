"""`pagedeck-tasks why` says whether one URL is listed, or what keeps it out."""

import json
import os

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.faults import Fault, Refusal, few, report, shown
from pagedeck_tasks.base.paths import normalize_path
from pagedeck_tasks.base.urls import resolve
from pagedeck_tasks.config.model import Config, Locale, Tree, file_in
from pagedeck_tasks.config.names import is_news_file
from pagedeck_tasks.model.links import links_of
from pagedeck_tasks.model.lookup import Lookup
from pagedeck_tasks.model.pages import Extras, Omit
from pagedeck_tasks.model.rules import RULE_OMITS, PagePatterns
from pagedeck_tasks.plan import xml
from pagedeck_tasks.plan.inputs import Inputs
from pagedeck_tasks.publish.guard import refuse_losses
from pagedeck_tasks.publish.ownership import contents_in_tree, intact
from pagedeck_tasks.publish.records import load_record
from pagedeck_tasks.sources.html.placing import Prefixes
from pagedeck_tasks.sources.project import Project


def why(project: Project, text: str) -> str:
    config = project.config
    if config.sitemap is None:
        return f"{text} is not listed: {config.file} has no [build.sitemap]."
    url = resolve(text, f"{config.origin}/") if text.lower().startswith(("/", "http")) else None
    if url is None:
        remedy = f"Give a full URL, such as {config.trees[0].url('')}."
        raise Refusal(Fault("URL", f"{shown(text)} is not a URL", remedy))
    if url in config.sitemap.external:
        return f"{url} is another team's sitemap, which the index names (build.sitemap.external)."
    tree = next((each for each in config.trees if each.holds(url)), None)
    if tree is None:
        return f"{url} is not listed: the site is at {few([t.url('') for t in config.trees])}."
    try:
        first, *rest = _next_build(project, tree, url)
    except Refusal as refusal:
        first, rest = "nothing changes, since it will be refused.", [report(refusal.faults)]
    return "\n".join([f"Now: {_published(config, tree, url)}", f"Next build: {first}", *rest])


def _published(config: Config, tree: Tree, url: str) -> str:
    entry = f"<loc>{xml.escape(url)}</loc>".encode()
    for code in sorted(
        tree.codes, key=lambda code: not url.startswith(config.locales[code].base_url)
    ):
        for name, data in contents_in_tree(config, config.locales[code], limits.FILE_BYTES):
            if entry in data:
                return f"the URL is in {tree.file(name)}."
    return f"the URL is in no sitemap in {tree.folder}."


def _next_build(project: Project, tree: Tree, url: str) -> list[str]:
    config, address = project.config, url.removeprefix(tree.base_url)
    if not (sharing := Prefixes(config, tree).at(address)):
        return [f"{url} is not listed: it is under no locale's prefix.", *_hints(config, tree, url)]
    lookup = Lookup(config, project.pages())
    refuse_losses(project, lookup.listings, ())
    locale, path = _page_at(lookup, tree, sharing[0], address)
    listing = lookup.listings[locale.code]
    if path in lookup.keys[locale.code]:
        lines = _listed(project, lookup, locale, path, url)
    elif path in listing.omissions:
        lines = _left_out(project, lookup, locale, path, url)
    else:
        lines = [*_absent(lookup, locale, path, url), *_hints(config, tree, url)]
    if PagePatterns(config, config.dynamic).matches(locale.code, path):
        lines.append("  An application serves it (build.dynamic), so it needs a row and no file.")
    if listing.faults:
        lines += [f"Locale {locale.code} cannot be built as it is:", report(listing.faults)]
    return lines


def _page_at(lookup: Lookup, tree: Tree, nearest: Locale, address: str) -> tuple[Locale, str]:
    """A table may give a locale a page under another's prefix, so each is asked."""
    config, found = lookup.config, []
    for locale in (nearest, *(config.locales[code] for code in tree.codes)):
        if address.startswith(locale.prefix):
            rest = address.removeprefix(locale.prefix)
            tidy = normalize_path(rest or "/", config.trailing_slash) if rest[:1] in "/" else rest
            found += [(locale, lookup.find(locale.code, path)) for path in (rest, tidy)]
    known = (
        (locale, path)
        for locale, path in found
        if path in lookup.keys[locale.code] or path in lookup.listings[locale.code].omissions
    )
    return next(known, found[1])


def _listed(project: Project, lookup: Lookup, locale: Locale, path: str, url: str) -> list[str]:
    listing, key = lookup.listings[locale.code], lookup.keys[locale.code][path]
    links = links_of(project.config, locale.code, lookup.versions(key))
    respelled = "" if links.canonical == url else f" as {links.canonical}"
    lender, place = listing.lenders.get(path), listing.place(path)
    is_document = PagePatterns(project.config, project.config.documents).matches(locale.code, path)
    lines = [
        f"{url} is listed{respelled}.",
        f"  locale:   {locale.code}" + (f", as a fallback copy from {lender}" if lender else ""),
        f"  given by: {place}" + (", as a document (build.documents)" if is_document else ""),
        f"  file:     {_file(project, lookup, locale, key)}",
    ]
    extras = listing.extras.get(path, Extras())
    news = extras.published and f"{extras.title} ({extras.published})"
    told = {
        "lastmod": extras.lastmod,
        "images": few(extras.images.splitlines()),
        "videos": few([dict(video)["title"] for video in json.loads(extras.videos or "[]")]),
        "news": "no, it is over 48 hours old" if path in listing.old_news else news,
        "left out": "; ".join(flaw for at, flaw in listing.flaws if at == path),
    }
    lines += [f"  {name + ':':<10}{text}" for name, text in told.items() if text]
    lines.append(f"  versions:{'' if links.alternates else ' no others'}")
    return lines + [f"    {tag:<10} {href}" for tag, href in links.alternates]


def _left_out(project: Project, lookup: Lookup, locale: Locale, path: str, url: str) -> list[str]:
    listing = lookup.listings[locale.code]
    omission = listing.omissions[path]
    lines = [f"{url} is not listed: it is {omission}.", f"  given by: {listing.place(path)}"]
    if omission.kind in (Omit.COPY, Omit.REFRESH) and (built := project.html.site.locate(url)):
        lines.append(f"  leads to: {built.resolve(built.tags.refresh or built.tags.canonical)}")
    return lines


def _absent(lookup: Lookup, locale: Locale, path: str, url: str) -> list[str]:
    for rule in lookup.config.rules:
        if rule.code in (None, locale.code) and rule.path == path:
            return [f"{url} is not listed: it is {RULE_OMITS[rule.table].value} ({rule.place})."]
    lines = [f"{url} is not listed: {locale.code} has no such page."]
    other = path.removesuffix("/") if path.endswith("/") else f"{path}/"
    if other in lookup.keys[locale.code]:
        lines.append(f"  but this is: {locale.url(other)}")
    return lines


def _hints(config: Config, tree: Tree, url: str) -> list[str]:
    """Say what else may be at a URL that is no page of this site."""
    file = tree.file(tree.name_at(url))
    if os.path.isfile(config.at(file)) and not file.lower().endswith((".html", ".htm")):
        return [f"  {file} is a document, and is listed only if `build.documents` names it."]
    above = (each for each in config.external_of(tree) if url.startswith(each.rpartition("/")[0]))
    return [f"  It may be in {each}, which is another team's (external)." for each in above]


def _file(project: Project, lookup: Lookup, locale: Locale, key: str) -> str:
    inputs = Inputs(project.config, lookup.listings)
    usual = (shard for shard in inputs.shards[locale.code] if not is_news_file(shard.name))
    shard = next(s for s in usual if any(key in c.keys for c in s.cohorts))
    signature = inputs.signature(locale.code).shards[shard.name]
    record = load_record(project.state, locale.code)
    written = any(
        each.signature == signature and intact(project.config, locale.folder, each)
        for each in (record.files_for(locale) if record else ())
    )
    file = file_in(locale.folder, shard.name)
    return file if written else f"{file}, after the next `doit sitemap`"
