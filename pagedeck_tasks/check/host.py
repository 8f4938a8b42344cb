"""Checks that the host would serve the files that the build has written."""

import os
from collections.abc import Iterable, Iterator

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.store import Cache
from pagedeck_tasks.check.readers import Child
from pagedeck_tasks.config.model import DEPLOYED, Config, Tree, history_name
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.site import Site

_AGAINST_RULES = Cache("against-host-rules", list[Diagnostic])


def host_findings(site: Site, children: list[Child]) -> Iterator[Diagnostic]:
    config = site.config
    for child in children if config.file_bytes < limits.FILE_BYTES else ():
        if os.path.isfile(child.path) and os.path.getsize(child.path) > config.file_bytes:
            problem = f"{config.host.title} takes no file over {config.file_bytes:,} bytes"
            yield Diagnostic(child.name, problem, "Run `doit sitemap`.", Kind.OVER_CAP)
    urls = [child.url for child in children]
    inputs = config.digest, site.sources.rules_fingerprint, urls
    yield from site.store.memo(_AGAINST_RULES, inputs, lambda: list(_against_rules(site, urls)))


def _against_rules(site: Site, sitemaps: list[str]) -> Iterable[Diagnostic]:
    for tree, host in site.sources.hosts.items():
        yield from (each._replace(kind=Kind.RULES_NOT_READ) for each in host.unread)
        for url in (*_fixed_urls(site.config, tree), *filter(tree.holds, sitemaps)):
            if place := host.rule_hiding(url.removeprefix(tree.base_url)):
                yield Diagnostic(place, f"it applies to {url}", kind=Kind.FILE_REDIRECTED)


def _fixed_urls(config: Config, tree: Tree) -> Iterator[str]:
    """Yield the URLs of the index, the IndexNow key, and the history if it is read from a host."""
    yield tree.url(config.sitemap.index_name)
    if config.history == DEPLOYED or "://" in (config.history or ""):
        yield tree.url(history_name(config.sitemap))
        yield tree.url(history_name(config.sitemap, "*"))
    if config.index_now:
        yield tree.url(f"{config.index_now.key}.txt")
