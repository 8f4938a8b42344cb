"""A config is guessed from a built site, and from the sitemap that it has."""

import os
from collections import Counter
from typing import Any

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, os_errors, report
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.languages import X_DEFAULT, better_tag, is_withdrawn, normalize_tag
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.text import count, few
from pagedeck_tasks.base.urls import resolve
from pagedeck_tasks.commands.init import exclusions, migration, takeover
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
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.publish.ownership import obstacle
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.hosts.files import crawled_robots
from pagedeck_tasks.sources.html.anchors import anchors_of, links_without_ending
from pagedeck_tasks.sources.html.file import HtmlFile
from pagedeck_tasks.sources.html.files import HtmlFiles, address_of
from pagedeck_tasks.sources.html.scan import read_pages
from pagedeck_tasks.sources.html.tags import ReadOptions
from pagedeck_tasks.sources.html.walk import walk


class Guess:
    """Each step adds to the draft, and the later ones try the draft on the site."""

    def __init__(self, folder: str, given: Mount) -> None:
        self.draft, self._folder, self._given = Draft(os.getcwd()), folder, given
        with os_errors("read", folder):
            found = walk(folder, followed=_linked_folders(folder), others=True)
        self._tags = dict(read_pages(folder, list(found.stat_keys), ReadOptions(), parallel=True))
        self._files = public(self._tags)
        if not self._files:
            remedy = "Build the site first, and name the folder that you deploy."
            raise InputError(Diagnostic(folder, "holds no public HTML page", remedy))
        self.old = read_old_sitemap(folder, given.origin)
        self._old_urls = urls_by_file(self.old, self._files)
        home = min(self._files, key=lambda name: (name.count("/"), len(name)))
        self._generator = generator_of(read_file(os.path.join(folder, home)) or b"")

    def complete(self) -> list[str]:
        """Fill in the draft, and return the lines to print about it."""
        lines = self._add_locales()
        if hosting := hosting_of(self._folder):
            self.draft.set("hosting", *hosting)
        self._add_index()
        try:
            self._add_spelling()
            self._add_default()
            lines += self._add_exclusions()
            return self._outcome(lines)
        except InputError as error:
            return [*lines, "The build will stop on this:", report(error.faults)]

    def _site(self) -> Site:
        config = self.draft.config()
        site = Site(config, Store(config.root, read_only=True))
        site.sources.html.known = {file_in(self._folder, n): tags for n, tags in self._tags.items()}
        return site

    def _add_locales(self) -> list[str]:
        given, files = self._given, with_old_tags(self._files, self.old, self._old_urls)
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

    def _add_index(self) -> None:
        config, draft = self.draft.config(), self.draft
        assert config.sitemap, "init always writes [build.sitemap]"
        index, reason = takeover.index_name(config, self.old, self._generator)
        if index != config.sitemap.index_name:
            draft.sitemap["index"], draft.comments["index"] = index, reason
        files = [(tree.folder, index) for tree in config.trees]
        files += [(e.folder, file_name(config.sitemap, c)) for c, e in config.locales.items()]
        if any(obstacle(config, folder, name, False) for folder, name in files):
            draft.sitemap["overwrite"] = True
            draft.comments["overwrite"] = "The new sitemap replaces the generator's own."

    def _add_spelling(self) -> None:
        """A page's canonical settles its own address, so only the others are asked about."""
        html = self._site().html
        own = {built.file: url for built in html.files if (url := _own_link(html, built))}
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
            for each in html.files
        )
        if "cleanUrls" in self.draft.build or not has_endings:
            return
        if links_without_ending(html):
            self.draft.set("cleanUrls", True, "The home pages link to pages without their .html.")
        elif self._generator and self._generator.has_clean_urls:
            self.draft.set(
                "cleanUrls", True, f"{self._generator.name} links to pages without their .html."
            )

    def _add_default(self) -> None:
        html = self._site().html
        links = (
            (each, href)
            for each in html.files
            for tag, href in each.tags.alternates
            if tag.lower() == X_DEFAULT
        )
        targets = (html.locate(page.resolve(href)) for page, href in links)
        votes = Counter(
            each.locale for each in targets if each and each.locale and not each.locale.is_neutral
        )
        if votes and len(html.config.locales) > 1:
            self.draft.set(
                "xDefault", votes.most_common(1)[0][0].code, "The heads give it as x-default."
            )

    def _add_exclusions(self) -> list[str]:
        site = self._site()
        config, listings = site.config, site.listings
        if site.faults:
            raise InputError(*site.faults)
        pages = [(code, path) for code, own in listings.items() for path in own.paths.values()]
        robots = {tree.host: RobotsTxt(crawled_robots(config, tree)) for tree in config.trees}
        known = self._generator.non_pages if self._generator else ()
        proposals = {
            f"{self._generator and self._generator.name} keeps no pages here.": [
                p for p in known if exclusions.matching(config, [p], pages)
            ],
            "The old sitemap lists nothing here.": exclusions.unlisted_folders(
                config, pages, self.old.entries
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
        site = self._site()
        config = site.config
        for code, listing in site.listings.items():
            lines.append(
                f"Locale {code}: {count(len(listing.paths), 'page')} at "
                f"{config.locales[code].url('/')}"
            )
        if strays := [each.file for each in site.html.files if not (each.locale or each.omit)]:
            lines.append(
                f"Under no locale, so not listed: {few(strays)}. `doit check` will say so."
            )
        if self.old.entries:
            lines += migration.differences(self.old, site)
        lines += [f"The old sitemap {each.place} {each.problem}." for each in self.old.unread]
        return lines + takeover.describe(config, self.old, self._generator)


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


def _own_link(html: HtmlFiles, built: HtmlFile) -> str | None:
    urls = (built.resolve(href) for _, href in built.tags.alternates if not href.startswith("."))
    return next((url for url in urls if html.locate(url) is built), None)


def _locale(code: str, found: Found, shared: bool) -> dict[str, Any]:
    table: dict[str, Any] = (
        {} if found.prefix == (f"/{code}" if shared else "") else {"prefix": found.prefix}
    )
    tags = [better_tag(tag) or tag if is_withdrawn(tag) else tag for tag in found.tags]
    if tags != [normalize_tag(code)]:
        table["hreflang"] = sorted(tags) if tags[1:] else tags[0]
    return table
