"""Guesses a config from a built site and its old sitemap."""

import os
from contextlib import suppress
from copy import deepcopy
from typing import Any

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, os_errors
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.languages import better_tag, is_withdrawn, normalize_tag
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.text import count, few
from pagedeck_tasks.commands.init import carry_over, exclusions, takeover
from pagedeck_tasks.commands.init.candidates import Candidate
from pagedeck_tasks.commands.init.carry_over import ROUTES
from pagedeck_tasks.commands.init.doubts import doubts
from pagedeck_tasks.commands.init.draft import Draft
from pagedeck_tasks.commands.init.evidence import Files, by_folder, evidence_of, is_code, public
from pagedeck_tasks.commands.init.language import language_in_meta, undeclared_language
from pagedeck_tasks.commands.init.layouts import choose_layout
from pagedeck_tasks.commands.init.mounts import Mount, mount_of, trees_in
from pagedeck_tasks.commands.init.old_sitemap import (
    read_old_sitemap,
    with_old_tags,
)
from pagedeck_tasks.commands.init.platforms import generator_of
from pagedeck_tasks.commands.init.spelling import add_default, add_spelling
from pagedeck_tasks.config.model import file_in, file_name
from pagedeck_tasks.pages.rules import Exclusions
from pagedeck_tasks.protocol.robots import RobotsTxt
from pagedeck_tasks.publish.ownership import obstacle
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.hosts.files import crawled_robots, hosting_of
from pagedeck_tasks.sources.html.scan import read_pages
from pagedeck_tasks.sources.html.tags import ReadOptions
from pagedeck_tasks.sources.html.walk import walk


class Guess:
    """Each step adds to the draft, and the later ones try the draft on the site."""

    def __init__(self, folder: str, given: Mount) -> None:
        self.draft, self._folder, self._given = Draft(os.getcwd()), folder, given
        with os_errors("read", folder):
            found = walk(folder, followed=_linked_folders(folder), others=True)
        self._others = {file_in(folder, name) for name in found.others}
        self._tags = dict(read_pages(folder, list(found.stat_keys), ReadOptions(), parallel=True))
        self._files = public(self._tags)
        if not self._files:
            raise InputError(_no_pages(folder, self._tags))
        home = min(self._files, key=lambda name: (name.count("/"), "index." not in name, name))
        home_page = read_file(os.path.join(folder, home)) or b""
        self.generator, self._hint = generator_of(home_page), language_in_meta(home_page)
        self.old = read_old_sitemap(folder, given, self._files, home_page)
        self._about_exclusions: list[str] = []
        self.dates: dict[str, str] = {}
        """The old sitemap's dates that are to be stored, by URL."""

    def complete(self) -> list[str]:
        """Fill in the draft, and return the lines to print about it."""
        blank = deepcopy(self.draft)
        lines = self._fill()
        if (misleading := self._misleading_files()) and self._files.keys() - misleading:
            self._files = {name: t for name, t in self._files.items() if name not in misleading}
            blank.excluded, self.draft = self.draft.excluded, blank
            lines = self._fill()
        return [*lines, *self._about_exclusions]

    def _misleading_files(self) -> set[str]:
        """Return the excluded files, if a locale was chosen that has no others."""
        with suppress(InputError):
            if self.draft.excluded and len(self.draft.locales) > 1:
                site = self._site()
                if not all(listing.paths for listing in site.listings.values()):
                    rules, start = Exclusions(site.config), file_in(self._folder, "")
                    own = (b for b in site.html.files if rules.by_pattern(b.locale, b.path))
                    return {built.file.removeprefix(start) for built in own}
        return set()

    def _fill(self) -> list[str]:
        draft, old = self.draft, self.old.entries
        lines = self._add_locales()
        if hosting := hosting_of(self._folder):
            draft.set("hosting", *hosting)
        self._add_index()
        # If the build will stop, the remaining guesses are skipped, and `init` prints the fault.
        with suppress(InputError):
            add_spelling(draft, self._site().html, old, self.generator)
            add_default(draft, (site := self._site()).html, old)
            carry_over.add_documents(draft, site, old, self._others)
            lines += self._add_exclusions(site)
            site = self._site()
            declared = site.config.sitemap and site.config.sitemap._replace(lastmod="declared")
            dated = Site(site.config._replace(sitemap=declared), site.store)
            self.dates = carry_over.add_dates(draft, dated, old)
            if "lastmod" not in draft.sitemap:
                lines += carry_over.unreadable_dates(dated)
            carry_over.add_media(draft, old)
            if not os.path.lexists(ROUTES) and (rows := carry_over.keyed_rows(site, old)):
                draft.rows = rows
                draft.set(
                    "routes", ROUTES, "It pairs translations that only the old sitemap links."
                )
                draft.build["html"] = True
        return lines

    def _site(self) -> Site:
        config = self.draft.config()
        site = Site(config, Store(config.root, read_only=True))
        site.sources.html.known = {file_in(self._folder, n): t for n, t in self._tags.items()}
        return site

    def _add_locales(self) -> list[str]:
        given, draft, lines = self._given, self.draft, []
        files = with_old_tags(self._files, self.old)
        mounts, folders = trees_in(files, given.origin), by_folder(files)[0]
        trees = [(name, mount, folders[name]) for name, mount in mounts.items()]
        if rest := {name: tags for name, tags in files.items() if name.split("/")[0] not in mounts}:
            trees.insert(0, ("", mount_of(rest) or given, rest))
        home = next((tree for tree in trees if tree[1].origin == given.origin), trees[0])
        base = given.base or home[1].base
        draft.build |= {"outDir": file_in(self._folder, home[0]).rstrip("/") or "."}
        draft.build |= {"origin": given.origin} | ({"base": base} if base else {})
        if base != given.base:
            source = "The pages' canonicals or the old sitemap give this path."
            draft.comments["base"] = source
            lines.append(f"The site is taken to be at {given.origin}{base}/. {source}")
        for tree in trees:
            name, mount, inside = tree
            url = mount.origin + mount.base
            start = name and f"{name}/"
            with_links = {each for each in inside if self._files[start + each].hreflangs}
            pages, hint = evidence_of(inside, url, with_links), self._hint if tree is home else ""
            usual = undeclared_language(inside, name, mount.origin, hint)
            layout, rival = choose_layout(pages, url, usual)
            lines += doubts(url, pages, layout.locales, "" if is_code(name) else usual)
            for each in layout.locales:
                code = each.code if each.code not in draft.locales else each.tags[0]
                draft.locales[code] = _locale(code, each, shared=len(layout.locales) > 1)
                if tree is not home:
                    domain = mount.origin.split("//")[1].split(":")[0]
                    draft.locales[code] |= {"domain": domain, "dir": file_in(self._folder, name)}
            if rival:
                others = few([f"{each.code} at {each.prefix or '/'}" for each in rival.locales], 8)
                lines.append(f"These locales fit almost as well, so check the choice: {others}.")
        draft.comments["locales.picker"] = "The home page lets visitors choose a language."
        if home[1].origin != given.origin:
            lines.append(
                f"The pages say that they are at {home[1].origin}; build them for {given.origin}."
            )
        return lines

    def _add_index(self) -> None:
        config, draft = self.draft.config(), self.draft
        assert config.sitemap, "init always writes [build.sitemap]"
        index, reason = takeover.index_name(config, self.old, self.generator)
        if index != config.sitemap.index_name:
            draft.sitemap["index"], draft.comments["index"] = index, reason
        files = [(tree.folder, index) for tree in config.trees]
        files += [(e.folder, file_name(config.sitemap, c)) for c, e in config.locales.items()]
        if any(obstacle(config, folder, name, False) for folder, name in files):
            draft.sitemap["overwrite"] = True
            draft.comments["overwrite"] = "The new sitemap replaces the generator's own."

    def _add_exclusions(self, site: Site) -> list[str]:
        config, pages, generator = site.config, exclusions.listed_pages(site), self.generator
        robots = {tree.host: RobotsTxt(crawled_robots(config, tree)) for tree in config.trees}
        # A sitemap that was read only in part may list any page.
        hidden = [] if self.old.unread else exclusions.hidden(site, self.old.entries)
        proposals = {
            f"{generator and generator.name} keeps no pages here.": list(
                generator.non_pages if generator else ()
            ),
            "robots.txt disallows these.": exclusions.disallowed(config, pages, robots),
            "The old sitemap omits these, and no page links to them.": hidden,
        }
        lines, left = [], set(pages)
        for reason, patterns in proposals.items():
            if patterns and len(exclusions.matching(config, patterns, pages)) == len(pages):
                lines.append("robots.txt disallows every page, so `doit check` will fail.")
                continue
            useful = [p for p in patterns if p[0] == "!" or exclusions.matching(config, [p], left)]
            self.draft.excluded += [(pattern, reason) for pattern in useful]
            if excluded := exclusions.matching(config, useful, left):
                number = count(len(excluded), "page")
                self._about_exclusions.append(f"Excluded {number}: {few(useful)}. {reason}")
            left -= excluded
        return lines


def _no_pages(folder: str, files: Files) -> Diagnostic:
    if hidden := [name for name, tags in files.items() if tags.noindex and "404" not in name]:
        problem = f"holds no public HTML page: {few(sorted(hidden))} say `noindex`"
        remedy = "Likely this is a preview build. Build the site for production, without that tag."
        return Diagnostic(folder, problem, remedy)
    remedy = "Build the site first, and name the folder that you deploy."
    return Diagnostic(folder, "holds no public HTML page", remedy)


def _linked_folders(folder: str) -> list[str]:
    """Return the folders that lead out of the tree by a link, as a locale's may."""
    top = os.path.realpath(folder) + os.sep
    targets = {n: os.path.realpath(os.path.join(folder, n)) + os.sep for n in os.listdir(folder)}
    return [n for n, to in targets.items() if not (to.startswith(top) or top.startswith(to))]


def _locale(code: str, found: Candidate, shared: bool) -> dict[str, Any]:
    table: dict[str, Any] = (
        {} if found.prefix == (f"/{code}" if shared else "") else {"prefix": found.prefix}
    )
    tags = [better_tag(tag) or tag if is_withdrawn(tag) else tag for tag in found.tags]
    if tags != [normalize_tag(code)]:
        table["hreflang"] = sorted(tags) if tags[1:] else tags[0]
    return table
