"""`init` says how the new sitemaps will differ from the old one."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pagedeck_tasks.base.languages import X_DEFAULT, is_tag, normalize_tag
from pagedeck_tasks.base.text import count
from pagedeck_tasks.base.urls import readable
from pagedeck_tasks.commands.init.old_sitemap import OldSitemap
from pagedeck_tasks.inventory.compare import Difference, compare
from pagedeck_tasks.inventory.inventory import MemoryInventory
from pagedeck_tasks.inventory.snapshots import SnapshotInventory
from pagedeck_tasks.site import Site

_SHOWN = 8
_UNPAIRED = (
    "the pages' paths differ and their heads do not link them. Add hreflang links to the heads, "
    "or rows with a `key` beside `html = true`"
)


def differences(old: OldSitemap, site: Site) -> list[str]:
    found = compare(MemoryInventory(old.entries), SnapshotInventory(site.plan.snapshot, site.blobs))
    groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for url in sorted(found.removed):
        groups["URL", "lost", _why_lost(url, site)].append(url)
    for url, target in sorted(found.moved.items()):
        groups["URL", "respelled", "the pages or the host say so"].append(f"{url} -> {target}")
    for url in sorted(found.added):
        groups["URL", "gained", "each is a public page that the old sitemap lacks"].append(url)
    for what, reason, link in _links(found, site):
        groups["link", what, reason].append(link)
    before = count(len(found.old), "URL")
    lines = [f"The old sitemap lists {before}, and the new ones {len(found.new):,}."]
    for (noun, what, reason), items in sorted(groups.items(), key=lambda g: g[0][1] != "lost"):
        lines.append(f"  {count(len(items), noun)} would be {what}: {reason}.")
        lines += [f"    {readable(item)}" for item in items[:_SHOWN]]
        if len(items) > _SHOWN:
            lines.append(f"    and {len(items) - _SHOWN:,} more")
    return lines


def _why_lost(url: str, site: Site) -> str:
    if (built := site.html.locate(url)) is None:
        if re.search(r"\.(?!html?$)\w{2,4}$", url):
            return "only `build.documents` lists other files than HTML"
        return "there is no such file"
    page = built.locale and site.lookup.page(built.locale, built.path)
    if page and page.key is not None:
        return "each is another address of a page that is listed"
    reason = (page and page.omission) or (built.omit and built.omit.value)
    return f"each is {reason or 'outside every locale'}"


def _links(found: Difference, site: Site) -> Iterator[tuple[str, str, str]]:
    """Yield each link that is lost or gained by a URL that stays, with the reason."""

    def listed_as(url: str) -> str | None:
        built = None if url in found.new else site.html.locate(url)
        url = built.url if built else found.moved.get(url, url)
        return url if url in found.new else None

    for url in sorted([*found.kept, *found.moved]):
        own = found.moved.get(url, url)
        old, new = found.old[url].links_by_tag, found.new[own].links_by_tag
        targets = {tag: listed_as(href) for tag, href in old.items()}
        by_language = {href: tag for tag, href in new.items() if tag != X_DEFAULT}
        for tag, target in targets.items():
            link = f"{url} -> {old[tag]} ({tag})"
            if target is None:
                yield "lost", "the page that each names is not listed", link
            elif target in (own, new.get(tag)):
                continue
            elif tag == X_DEFAULT:
                yield "lost", "no head gives that x-default; `build.xDefault` can", link
            elif not is_tag(normalize_tag(tag)):
                yield "lost", "each has a tag that is not a language", link
            elif target in by_language:
                yield "retagged", "the pages give another tag", f"{link} as {by_language[target]}"
            else:
                yield "lost", _UNPAIRED, link
        for tag, href in new.items():
            is_new = href != targets.get(tag) if tag == X_DEFAULT else href not in targets.values()
            if is_new and href != own:
                yield "gained", "the pages are translations", f"{url} -> {href} ({tag})"
