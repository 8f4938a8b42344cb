"""These rules compare entries with their pages, whether fetched or lying in a tree."""

import os
from collections.abc import Callable

from pagedeck_tasks.base.faults import few
from pagedeck_tasks.config.exclude import excluder
from pagedeck_tasks.config.model import Locale, Rule, Tree
from pagedeck_tasks.judge.entries import LinkSet, Listed
from pagedeck_tasks.judge.findings import Findings, Kind
from pagedeck_tasks.model.pages import Omit
from pagedeck_tasks.sources.html.site import HtmlFile, HtmlSite
from pagedeck_tasks.sources.html.tags import PageTags, as_served

Resolve = Callable[[str], str | None]


def judge_page(
    findings: Findings, file: str, url: str, links: LinkSet, tags: PageTags, resolve: Resolve
) -> None:
    if tags.noindex:
        findings.add(Kind.NOINDEX, file, url)
    elif tags.refresh and (target := resolve(tags.refresh)) != url:
        findings.add(Kind.REDIRECT, file, url, f"it refreshes to {target or tags.refresh}")
    elif tags.canonical and (canonical := resolve(tags.canonical)) not in (None, url):
        findings.add(Kind.CANONICAL, file, url, f"it names {canonical}")
    elif tags.hreflangs:
        _compare_sets(findings, file, url, dict(links), tags, resolve)


def _compare_sets(
    findings: Findings, file: str, url: str, entry: dict[str, str], tags: PageTags, resolve: Resolve
) -> None:
    head = {}
    for written, href in tags.alternates:
        tag = written.lower()
        head[tag] = href if href == entry.get(tag) else resolve(href)
        if entry.get(tag, head[tag]) != head[tag]:
            detail = f"{tag} is {head[tag] or href} in the head and {entry[tag]} in the entry"
            findings.add(Kind.HEAD_CONFLICT, file, url, detail)
    # A lone page may link to itself, though its entry has no links.
    if head.keys() != entry.keys() and (entry or set(head.values()) != {url}):
        sides = {"head": head.keys() - entry.keys(), "entry": entry.keys() - head.keys()}
        told = [f"only the {side} has {few(sorted(tags))}" for side, tags in sides.items() if tags]
        findings.add(Kind.HEAD_DIFFERS, file, url, "; ".join(told))


def judge_tree(
    findings: Findings,
    site: HtmlSite,
    tree: Tree,
    listed: dict[str, Listed],
    complete: bool,
    theirs: list[str],
) -> None:
    files = [built for built in site.files if built.tree is tree]
    # A site that a server renders may still keep these two kinds as files.
    if all(built.omit in (Omit.NOT_FOUND, Omit.VERIFICATION) for built in files):
        return
    covered = set(map(site.locate, theirs))
    for url, (file, links) in listed.items():
        if not tree.holds(url):
            continue
        address = url.partition("?")[0]
        if built := site.locate(address):
            covered.add(built)
            tags = as_served(built.tags)
            tags = tags if built.omit is Omit.REFRESH else tags._replace(refresh="")
            judge_page(findings, built.file, url, links, tags, built.resolve)
        # A file that is not HTML, such as a PDF, is a page too.
        elif not os.path.isfile(site.config.at(tree.folder, tree.name_at(address))):
            findings.add(Kind.NO_PAGE, file, url)
    for built in (each for each in files if each.omit is Omit.COPY and each not in covered):
        target = built.resolve(built.tags.canonical)
        if target and not site.locate(target.partition("?")[0]):
            findings.add(Kind.CANONICAL_ELSEWHERE, built.file, built.url, f"it names {target}")
    if complete:
        is_public = _publicity(site)
        for built in filter(is_public, (each for each in files if each not in covered)):
            if built.locale is None and built.identity == "/":
                findings.add(Kind.HOME_WITHOUT_LOCALE, built.file, built.url)
            else:
                detail = "" if built.locale else "it is under no locale's prefix"
                findings.add(Kind.UNLISTED, built.file, built.url, detail)


def _publicity(site: HtmlSite) -> Callable[[HtmlFile], bool]:
    """Return a test for the files that neither their own tags nor the config keep out."""
    config = site.config
    ruled = {
        site.locate(locale.url(locale.local(rule.path)))
        for locale in config.locales.values()
        for rule in config.rules
        if rule.code in (None, locale.code, *locale.fallbacks)
        if rule.table != "redirects" or not _is_respelling(site, locale, rule)
    }
    everywhere = [rule.path for rule in config.rules if rule.code is None]
    redirected = {site.locate(tree.base_url + path) for tree in config.trees for path in everywhere}
    excluded = excluder(config.exclude)

    def is_public(built: HtmlFile) -> bool:
        if built.omit or excluded(built.path):
            return False
        if built.locale is None:
            return built not in redirected
        tags = as_served(built.tags)
        named = site.locate(built.resolve(tags.canonical)) if tags.canonical else None
        elsewhere = named not in (None, built)
        return not (tags.noindex or elsewhere or built in ruled)

    return is_public


def _is_respelling(site: HtmlSite, locale: Locale, rule: Rule) -> bool:
    source, target = (locale.url(locale.local(path)) for path in (rule.path, rule.target))
    return not site.at_url(source) and site.locate(source) is site.locate(target)
