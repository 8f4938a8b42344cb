"""`init` says how the new sitemaps will differ from the old, and how to take over their address."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pagedeck_tasks.base import limits
from pagedeck_tasks.base.faults import count, few
from pagedeck_tasks.base.files import read_file, read_limited
from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.base.urls import readable
from pagedeck_tasks.commands.init.old_sitemap import OldSitemap
from pagedeck_tasks.commands.init.platforms import Generator
from pagedeck_tasks.config.model import Config, file_in
from pagedeck_tasks.model.links import links_of
from pagedeck_tasks.model.lookup import Lookup
from pagedeck_tasks.sources.html.site import HtmlSite

_SHOWN = 8
_Entries = dict[str, dict[str, str]]
_UNPAIRED = (
    "the pages' paths differ and their heads do not link them. Add hreflang links to the heads, "
    "or rows with a `key` beside `html = true`"
)


def differences(old: OldSitemap, lookup: Lookup, site: HtmlSite) -> list[str]:
    new = {
        lookup.config.locales[code].url(path): dict(
            links_of(lookup.config, code, lookup.versions(key)).alternates
        )
        for code, listing in lookup.listings.items()
        for key, path in listing.paths.items()
    }
    by_stem = {stem(url): url for url in new}
    # Each old URL maps to the one that stands for it now, if any does.
    now = {url: url if url in new else by_stem.get(stem(url)) for url in old.entries}
    groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for url, successor in now.items():
        if successor is None:
            groups["URL", "lost", _why_lost(url, lookup, site)].append(url)
        elif successor != url:
            groups["URL", "respelled", "the pages or the host say so"].append(
                f"{url} -> {successor}"
            )
    for url in sorted(new.keys() - set(now.values())):
        groups["URL", "gained", "each is a public page that the old sitemap lacks"].append(url)
    for what, reason, link in _links(old.entries, new, now):
        groups["link", what, reason].append(link)
    lines = [
        f"The old sitemap lists {count(len(old.entries), 'URL')}, and the new ones {len(new):,}."
    ]
    for (noun, what, reason), items in sorted(
        groups.items(), key=lambda group: group[0][1] != "lost"
    ):
        lines.append(f"  {count(len(items), noun)} would be {what}: {reason}.")
        lines += [f"    {readable(item)}" for item in items[:_SHOWN]]
        if len(items) > _SHOWN:
            lines.append(f"    and {len(items) - _SHOWN:,} more")
    return lines + [
        f"  {name} could not be read in full, so this may not be all." for name in old.unread
    ]


def takeover(
    config: Config, folder: str, old: OldSitemap, site: HtmlSite, generator: Generator | None
) -> list[str]:
    assert config.sitemap, "init always writes [build.sitemap]"
    files, index = [file_in(folder, name) for name in old.addresses], config.sitemap.index_name
    how = f" ({generator.sitemap_switch})" if generator and generator.sitemap_switch else ""
    lines = [f"The old sitemap stays at {few(files)}, beside the new index {index}."]
    at_top = [
        file.removeprefix(f"{t.folder}/")
        for file in files
        for t in config.trees
        if file.rpartition("/")[0] == t.folder
    ]
    if name := next((each for each in at_top if each.endswith(".xml") and each != index), None):
        lines.append(
            f"  To take over its address, stop the tool that writes it{how}, delete it, "
            f'and set index = "{name}" under [build.sitemap].'
        )
    else:
        lines.append(
            f"  To take over, stop the tool that writes it{how}, delete it, "
            f"and submit {config.trees[0].url(index)} to search engines in its place."
        )
    named = re.compile(
        "|".join(rf"[/\"'=]{re.escape(n.rpartition('/')[2])}\b" for n in old.addresses).encode()
    )
    for tree in config.trees:
        robots = (read_file(config.at(tree.file("robots.txt"))) or b"").splitlines()
        numbers = [
            str(at) for at, line in enumerate(robots, 1) if named.search(line.partition(b"#")[0])
        ]
        if numbers:
            lines.append(f"  It is still named in {tree.file('robots.txt')}, line {few(numbers)}.")
    if pages := [
        each.file
        for each in site.files
        if named.search(read_limited(config.root, each.file, limits.PAGE_BYTES))
    ]:
        lines.append(f"  It is still named by {count(len(pages), 'page')}: {few(pages)}.")
    return lines


def _why_lost(url: str, lookup: Lookup, site: HtmlSite) -> str:
    if (built := site.locate(url)) is None:
        is_document = re.search(r"\.(?!html?$)\w{2,4}$", url)
        return (
            "only `build.documents` lists other files than HTML"
            if is_document
            else "there is no such file"
        )
    omission = built.locale and lookup.listings[built.locale.code].omissions.get(built.path)
    reason = omission or (built.omit.value if built.omit else "under no locale's prefix")
    return f"each is {reason}"


def _links(
    old: _Entries, new: _Entries, now: dict[str, str | None]
) -> Iterator[tuple[str, str, str]]:
    """Yield each link that is lost or gained by a URL that stays, with the reason."""
    for url, links in old.items():
        if (successor := now[url]) is None:
            continue
        before = {(tag.lower(), now.get(href)): href for tag, href in links.items()}
        after = {(tag.lower(), href) for tag, href in new[successor].items()}
        for (tag, target), href in before.items():
            if (tag, target) in after or target == successor:
                continue
            if target is None:
                reason = "the page that each names is not listed"
            elif tag == X_DEFAULT:
                reason = "no head gives that x-default; `build.xDefault` can"
            else:
                reason = (
                    "the pages give another tag" if target in new[successor].values() else _UNPAIRED
                )
            yield "lost", reason, f"{url} -> {href} ({tag})"
        for tag, href in sorted(after - before.keys()):
            if href != successor:
                yield "gained", "the pages are translations", f"{url} -> {href} ({tag})"
