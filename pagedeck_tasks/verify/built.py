"""The entries against the HTML that lies in the trees."""

import os
from collections.abc import Callable

from pagedeck_tasks.config.exclude import excluder
from pagedeck_tasks.config.model import NOT_FOUND, Tree
from pagedeck_tasks.pages.listing import ruled_out
from pagedeck_tasks.sources.html.facts import as_served
from pagedeck_tasks.sources.html.judge import COPY, REFRESH, VERIFICATION, Built, BuiltSite
from pagedeck_tasks.verify.entries import Listed
from pagedeck_tasks.verify.findings import Findings, Kind
from pagedeck_tasks.verify.pages import judge_page


def judge_tree(
    findings: Findings, site: BuiltSite, tree: Tree, listed: dict[str, Listed], complete: bool
) -> None:
    files = [built for built in site.files if built.tree is tree]
    # A site that a server renders may still keep these two kinds as files.
    if all(built.reason in (NOT_FOUND, VERIFICATION) for built in files):
        return
    covered = set()
    for url, (file, links) in listed.items():
        if not tree.holds(url):
            continue
        address = url.partition("?")[0]
        if built := site.locate(address):
            covered.add(built)
            facts = as_served(built.facts)
            facts = facts if built.reason == REFRESH else facts._replace(refresh="")
            judge_page(findings, built.file, url, links, facts, built.resolve)
        elif not os.path.isfile(site.config.at(tree.folder, tree.name_at(address))):  # a PDF, say
            findings.add(Kind.NO_PAGE, file, url)
    for built in (each for each in files if each.reason == COPY and each not in covered):
        target = built.resolve(built.facts.canonical)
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


def _publicity(site: BuiltSite) -> Callable[[Built], bool]:
    """Whether neither a file's own tags nor the config keep it out."""
    config = site.config
    ruled = {
        (code, path)
        for code, locale in config.locales.items()
        for lender in (code, *locale.fallbacks)
        for path, _ in ruled_out(config, lender, site.finder(locale))
    }
    everywhere = [rule.path for rule in config.rules if rule.code is None]
    redirected = {site.locate(tree.url + path) for tree in config.trees for path in everywhere}
    excluded = excluder(config.exclude)

    def is_public(built: Built) -> bool:
        if built.reason or excluded(built.path):
            return False
        if built.locale is None:
            return built not in redirected
        facts = as_served(built.facts)
        named = site.locate(built.resolve(facts.canonical)) if facts.canonical else None
        elsewhere = named not in (None, built)
        return not (facts.noindex or elsewhere or (built.locale.code, built.path) in ruled)

    return is_public
