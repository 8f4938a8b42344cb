"""Makes a history of the deployed sitemaps, for a first run: what they list, and their dates."""

from collections import Counter
from tempfile import TemporaryDirectory

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.urls import bare_host, exact_url, origin_in
from pagedeck_tasks.config.model import Config, Tree
from pagedeck_tasks.inventory.deployment import Deployment, Unreachable
from pagedeck_tasks.inventory.inventory import Entries
from pagedeck_tasks.pages.history import DATED, IMAGES, VIDEOS, History, Row, hashed_key
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.read.discovery import Discovery, RemoteDiscovery, credible_dates
from pagedeck_tasks.site import Site


def first_history(site: Site, tree: Tree, deployment: Deployment) -> History:
    entries, is_ours = _deployed_entries(site.config, deployment)
    entries = {url: entry for url, entry in entries.items() if exact_url(url) == url}
    dates, hosts = credible_dates(entries, is_ours)[0], Counter(map(bare_host, entries))
    # A preview reads the sitemaps of another host.
    host = max(hosts, key=lambda each: (each == bare_host(tree.origin), hosts[each]), default="")
    rows, base = {}, site.config.base
    for url, entry in entries.items():
        path = url.removeprefix(origin_in(url))
        if bare_host(url) == host and f"{path}/".startswith(f"{base}/"):
            address, date = path.removeprefix(base), dates.get(url, "")
            code = site.locales.code_of(tree.base_url + address, entry.locale)
            flags = DATED * bool(date) + IMAGES * bool(entry.images) + VIDEOS * bool(entry.videos)
            # Another tool's dates and media are not guarded.
            flags = flags if is_ours else ""
            rows[address] = Row(hashed_key(entry.links or url), code, address, "", date, flags, 0)
    return History(tree.base_url, rows=sorted(rows.values()))


def _deployed_entries(config: Config, deployment: Deployment) -> tuple[Entries, bool]:
    """Return the entries, and whether this product wrote them."""
    assert config.sitemap, "there is no history without [build.sitemap]"
    place, external = deployment.place, config.sitemap.external
    with TemporaryDirectory() as scratch:
        if deployment.servers and not deployment.is_folder:
            remote = RemoteDiscovery(deployment.servers, scratch, external)
            remote.add_copy(place, f"{place}/{config.sitemap.index_name}")
            inventory = remote.inventory
        else:
            local = Discovery(external)
            local.add_path(config.at(place))
            inventory = local.inventory
        entries = inventory.entries()
    # A malformed file stays so, but a host that fails may give the dates next time.
    if unread := [each for each in inventory.unread if each.kind == Kind.UNREADABLE]:
        raise Unreachable(*(Diagnostic(each.place, each.problem) for each in unread))
    return entries, inventory.is_ours
