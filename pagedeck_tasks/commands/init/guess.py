"""A config is guessed from a built site, and from the sitemap that it has."""

import os
from collections import Counter
from typing import Any

from pagedeck_tasks.base.faults import Fault, Refusal, count, few, refusing, report
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.languages import X_DEFAULT, better_tag, is_withdrawn, normalize_tag
from pagedeck_tasks.base.robots import RobotsTxt
from pagedeck_tasks.base.state import State
from pagedeck_tasks.base.urls import resolve
from pagedeck_tasks.commands.init import exclusions, migration
from pagedeck_tasks.commands.init.draft import Draft
from pagedeck_tasks.commands.init.evidence import Files, by_folder, public
from pagedeck_tasks.commands.init.locales import Found, locales_in
from pagedeck_tasks.commands.init.mounts import Mount, mount_of, trees_in
from pagedeck_tasks.commands.init.old_sitemap import (
    read_old_sitemap,
    spelling_of,
    urls_by_file,
    with_old_tags,
)
from pagedeck_tasks.commands.init.platforms import generator_of, hosting_of
from pagedeck_tasks.config.model import file_in
from pagedeck_tasks.config.names import file_name
from pagedeck_tasks.model.listing import faults_of
from pagedeck_tasks.model.lookup import Lookup
from pagedeck_tasks.publish.ownership import obstacle
from pagedeck_tasks.publish.robots import crawled_robots
from pagedeck_tasks.sources.html.anchors import anchors_of, links_without_ending
from pagedeck_tasks.sources.html.scan import read_pages
from pagedeck_tasks.sources.html.site import HtmlFile, HtmlSite, address_of
from pagedeck_tasks.sources.html.tags import ReadOptions
from pagedeck_tasks.sources.html.walk import walk
from pagedeck_tasks.sources.project import Project

_INDEX_NAMES = ("sitemap.xml", "sitemap_index.xml", "sitemaps.xml", "pagedeck.xml")


class Guess:
    """Each step adds to the draft, and the later ones try the draft on the site."""

    def __init__(self, folder: str, given: Mount) -> None:
        self.draft, self._folder, self._given = Draft(os.getcwd()), folder, given
        with refusing("read", folder):
            found = walk(folder, followed=_linked_folders(folder), others=True)
        self._tags = dict(read_pages(folder, list(found.stat_keys), ReadOptions(), parallel=True))
        self._files = public(self._tags)
        if not self._files:
            remedy = "Build the site first, and name the folder that you deploy."
            raise Refusal(Fault(folder, "holds no public HTML page", remedy))
        self._old = read_old_sitemap(folder, found.others, given.origin)
        self._old_urls = urls_by_file(self._old, self._files)
        home = min(self._files, key=lambda name: (name.count("/"), len(name)))
        self._generator = generator_of(read_file(os.path.join(folder, home)) or b"")

    def complete(self) -> list[str]:
        """Fill in the draft, and return the lines to print about it."""
        lines = self._add_locales()
        if hosting := hosting_of(self._folder):
            self.draft.set("hosting", *hosting)
        lines += self._add_index()
        try:
            self._add_spelling()
            self._add_default()
            lines += self._add_exclusions()
            return self._outcome(lines)
        except Refusal as refusal:
            return [*lines, "The build will stop on this:", report(refusal.faults)]

    def _project(self) -> Project:
        config = self.draft.config()
        project = Project(config, State(config.root, read_only=True))
        project.html.known = {file_in(self._folder, n): tags for n, tags in self._tags.items()}
        return project

    def _add_locales(self) -> list[str]:
        given, files = self._given, with_old_tags(self._files, self._old, self._old_urls)
        mounts, folders = trees_in(files, given.origin), by_folder(files)[0]
        trees = [(name, mount, folders[name]) for name, mount in mounts.items()]
        if rest := {name: tags for name, tags in files.items() if name.split("/")[0] not in mounts}:
            trees.insert(0, ("", mount_of(rest) or given, rest))
        home = next((tree for tree in trees if tree[1].origin == given.origin), trees[0])
        base = given.base or home[1].base
        self.draft.build |= {"outDir": file_in(self._folder, home[0]).rstrip("/") or "."}
        self.draft.build |= {"origin": given.origin} | ({"base": base} if base else {})
        for tree in trees:
            name, mount, inside = tree
            folder, url = file_in(self._folder, name), mount.origin + mount.base
            found = locales_in(inside, url, name, _has_picker(folder, url, inside))
            for each in found:
                code = each.code if each.code not in self.draft.locales else each.tags[0]
                self.draft.locales[code] = _locale(code, each, shared=len(found) > 1)
                if tree is not home:
                    domain = mount.origin.split("//")[1].split(":")[0]
                    self.draft.locales[code] |= {"domain": domain, "dir": folder}
        self.draft.comments["locales.picker"] = "The home page lets visitors choose a language."
        if home[1].origin == given.origin:
            return []
        return [f"The pages say that they are at {home[1].origin}; build them for {given.origin}."]

    def _add_index(self) -> list[str]:
        config, (usual, *_) = self.draft.config(), _INDEX_NAMES
        free = (
            n
            for n in _INDEX_NAMES
            if not any(obstacle(config, t.folder, n, False) for t in config.trees)
        )
        if (index := next(free, _INDEX_NAMES[-1])) != usual:
            self.draft.sitemap["index"] = index
            self.draft.comments["index"] = f"Another tool writes {usual}."
        assert config.sitemap, "init always writes [build.sitemap]"
        names = [
            (each.folder, file_name(config.sitemap, code)) for code, each in config.locales.items()
        ]
        return [str(fault) for at in names if (fault := obstacle(config, *at, False))]

    def _add_spelling(self) -> None:
        """A page's canonical settles its own address, so only the others are asked about."""
        site = self._project().html.site
        own = {built.file: url for built in site.files if (url := _own_link(site, built))}
        silent = [name for name, tags in self._files.items() if not tags.canonical]
        told = {name: own.get(file_in(self._folder, name)) for name in silent}
        for urls, source in (
            (told, "The heads' links"),
            (self._old_urls, "The old sitemap's URLs"),
        ):
            is_clean, slash = spelling_of({name: url for name in silent if (url := urls.get(name))})
            if slash and "trailingSlash" not in self.draft.build:
                self.draft.set("trailingSlash", slash, f"{source} are spelled so.")
            if is_clean and "cleanUrls" not in self.draft.build:
                self.draft.set("cleanUrls", True, f"{source} have no .html.")
        has_endings = any(
            each.path.endswith(".html") and not (each.omit or each.tags.canonical)
            for each in site.files
        )
        if "cleanUrls" in self.draft.build or not has_endings:
            return
        if links_without_ending(site):
            self.draft.set("cleanUrls", True, "The home pages link to pages without their .html.")
        elif self._generator and self._generator.has_clean_urls:
            self.draft.set(
                "cleanUrls", True, f"{self._generator.name} links to pages without their .html."
            )

    def _add_default(self) -> None:
        site = self._project().html.site
        links = (
            (each, href)
            for each in site.files
            for tag, href in each.tags.alternates
            if tag.lower() == X_DEFAULT
        )
        targets = (site.locate(page.resolve(href)) for page, href in links)
        votes = Counter(
            each.locale for each in targets if each and each.locale and not each.locale.is_neutral
        )
        if votes and len(site.config.locales) > 1:
            self.draft.set(
                "xDefault", votes.most_common(1)[0][0].code, "The heads give it as x-default."
            )

    def _add_exclusions(self) -> list[str]:
        project = self._project()
        config, listings = project.config, Lookup(project.config, project.pages()).listings
        if faults := faults_of(listings):
            raise Refusal(*faults)
        pages = [(code, path) for code, own in listings.items() for path in own.paths.values()]
        robots = {tree.host: RobotsTxt(crawled_robots(config, tree)) for tree in config.trees}
        known = self._generator.non_pages if self._generator else ()
        proposals = {
            f"{self._generator and self._generator.name} keeps no pages here.": [
                p for p in known if exclusions.matching(config, [p], pages)
            ],
            "The old sitemap lists nothing here.": exclusions.unlisted_folders(
                config, pages, self._old.entries
            ),
            "robots.txt disallows these.": exclusions.disallowed(config, pages, robots),
        }
        lines = []
        for reason, patterns in proposals.items():
            if patterns and len(exclusions.matching(config, patterns, pages)) == len(pages):
                lines.append("robots.txt disallows every page, so `doit check` will fail.")
            else:
                self.draft.excluded += [
                    (p, reason) for p in patterns if p not in dict(self.draft.excluded)
                ]
        return lines

    def _outcome(self, lines: list[str]) -> list[str]:
        project = self._project()
        config, site = project.config, project.html.site
        lookup = Lookup(config, project.pages())
        for code, listing in lookup.listings.items():
            lines.append(
                f"Locale {code}: {count(len(listing.paths), 'page')} at "
                f"{config.locales[code].url('/')}"
            )
        if strays := [each.file for each in site.files if not (each.locale or each.omit)]:
            lines.append(
                f"Under no locale, so not listed: {few(strays)}. `doit check` will say so."
            )
        if self._old.entries:
            lines += migration.differences(self._old, lookup, site)
        if self._old.addresses:
            lines += migration.takeover(config, self._folder, self._old, site, self._generator)
        return lines


def _linked_folders(folder: str) -> list[str]:
    """Return the folders that lead out of the tree by a link, as a locale's may."""
    top = os.path.realpath(folder) + os.sep
    targets = {n: os.path.realpath(os.path.join(folder, n)) + os.sep for n in os.listdir(folder)}
    return [n for n, to in targets.items() if not (to.startswith(top) or top.startswith(to))]


def _has_picker(folder: str, url: str, files: Files) -> bool:
    """Tell whether the home page links to two others, such as `/de/` or `/index.de.html`."""
    if "index.html" not in files:
        return False
    hrefs = [
        *anchors_of(folder, "index.html"),
        *(href for _, href in files["index.html"].alternates),
    ]
    linked = {
        (resolve(href, f"{url}/") or "").removesuffix("index.html").rstrip("/") for href in hrefs
    }
    homes = (name for name in files if name != "index.html" and "/index." in f"/{name}")
    return len(linked & {(url + address_of(name)).rstrip("/") for name in homes}) > 1


def _own_link(site: HtmlSite, built: HtmlFile) -> str | None:
    urls = (built.resolve(href) for _, href in built.tags.alternates if not href.startswith("."))
    return next((url for url in urls if site.locate(url) is built), None)


def _locale(code: str, found: Found, shared: bool) -> dict[str, Any]:
    table: dict[str, Any] = (
        {} if found.prefix == (f"/{code}" if shared else "") else {"prefix": found.prefix}
    )
    tags = [better_tag(tag) or tag if is_withdrawn(tag) else tag for tag in found.tags]
    if tags != [normalize_tag(code)]:
        table["hreflang"] = sorted(tags) if tags[1:] else tags[0]
    return table
