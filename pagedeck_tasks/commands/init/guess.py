"""Guesses a config from a built site and its old sitemap."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, count, few, os_errors
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.languages import language_of, normalize_tag
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.urls import bare_host
from pagedeck_tasks.commands.init import exclusions, old_sitemap, settings
from pagedeck_tasks.commands.init.draft import ROUTES, ConfigDraft
from pagedeck_tasks.commands.init.evidence import (
    Files,
    Mount,
    PageEvidence,
    evidence_of,
    mount_of,
    trees_in,
)
from pagedeck_tasks.commands.init.locales import LocalePlace, Proposal, code_for
from pagedeck_tasks.config.model import CheckSettings, file_in, fold
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.html.files import HtmlFiles, anchors_of
from pagedeck_tasks.sources.html.scan import read_pages
from pagedeck_tasks.sources.html.tags import PageTags, ReadOptions
from pagedeck_tasks.sources.html.walk import walk
from pagedeck_tasks.sources.sources import hosting_of


class _Tree(NamedTuple):
    """The files of one host."""

    folder: str
    mount: Mount
    pages: list[PageEvidence]


class Guess:
    """Each step adds to the draft, and the later ones try the draft on the site."""

    def __init__(self, folder: str, given: Mount) -> None:
        self.draft, self._folder, self._given = ConfigDraft(os.getcwd()), folder, given
        with os_errors("read", folder):
            self._walk = walk(folder, followed=_linked_folders(folder), others=True)
        names = list(self._walk.stat_keys)
        self._tags = dict(read_pages(folder, names, ReadOptions(), parallel=True))
        self._anchors = cache(partial(anchors_of, os.getcwd()))
        public = {name: t for name, t in self._tags.items() if not (t.refresh or t.noindex)}
        home = min(public, key=lambda n: (n.count("/"), "index." not in n, n), default="")
        home_page = (home and read_file(os.path.join(folder, home))) or b""
        self.generator = settings.generator_of(home_page)
        self.old = old_sitemap.read_old_sitemap(folder, given, public, home_page)
        self._trees = list(self._read_trees(public))
        if not self._trees:
            raise InputError(_no_pages(folder, self._tags))
        self._home = min(self._trees, key=lambda tree: tree.mount.origin != given.origin)
        self.dates: dict[str, str] = {}
        """The old sitemap's dates that are to be stored, by URL."""

    def propose(self) -> tuple[list[LocalePlace], list[str]]:
        """Return the likeliest locales, and the reasons to doubt them."""
        locales, doubts = [], []
        for tree in self._trees:
            proposal = Proposal(tree.pages, "".join(tree.mount))
            origin = "" if tree is self._home else tree.mount.origin
            locales += [each._replace(origin=origin) for each in proposal.locales]
            doubts += proposal.doubts
        tags = Counter(tag for each in locales for tag in each.tags)
        doubts += [f"Several hosts have the tag {tag}." for tag in tags if tags[tag] > 1]
        return locales, doubts

    def complete(self, locales: list[LocalePlace]) -> list[str]:
        """Fill in the draft, and return the lines to print about it."""
        draft, old = self.draft, self.old.entries
        lines = self._add_address()
        self._add_locales(locales)
        if hosting := hosting_of(self._folder):
            draft.set("hosting", *hosting)
        old_sitemap.add_index(draft, self.old, self.generator)
        # If the build will stop, the remaining guesses are skipped, and `init` prints the fault.
        with suppress(InputError):
            settings.add_spelling(draft, self._site().html, old, self.generator)
            settings.add_default(draft, (site := self._site()).html, old)
            others = {file_in(self._folder, name) for name in self._walk.others}
            old_sitemap.add_documents(draft, site, old, others)
            lines += self._add_exclusions(site)
            self.dates, remarks = old_sitemap.add_dates(draft, site := self._site(), old)
            lines += remarks
            old_sitemap.add_media(draft, old)
            if not os.path.lexists(ROUTES) and (rows := old_sitemap.keyed_rows(site, old)):
                reason = "It pairs translations that only the old sitemap links."
                draft.set("routes", ROUTES, reason)
                draft.build["html"], draft.rows = True, rows
        return lines

    def _read_trees(self, public: Files) -> Iterator[_Tree]:
        # The old sitemap gives the site's address only if no page does.
        listed = {} if mount_of(public) else old_sitemap.files_at(self.old.entries, public)
        located = public | {name: PageTags(canonical=url) for name, url in listed.items()}
        mounts = trees_in(located, self._given.origin)
        rest = {name: t for name, t in located.items() if name.split("/")[0] not in mounts}
        for name, mount in ({"": mount_of(rest) or self._given} | mounts).items():
            files = {
                each.removeprefix(name and f"{name}/"): tags
                for each, tags in self._tags.items()
                if (first := each.split("/")[0]) == name or not (name or first in mounts)
            }
            folder = file_in(self._folder, name).rstrip("/") or "."
            if pages := self._evidence(folder, mount, files):
                yield _Tree(folder, mount, pages)

    def _evidence(self, folder: str, mount: Mount, files: Files) -> list[PageEvidence]:
        """Have the build's own code find the pages, as if they were all in one language."""
        draft = ConfigDraft(os.getcwd())
        draft.build = {"outDir": folder, "origin": mount.origin, "base": mount.base or "/"}
        draft.sitemap, draft.locales = {"pattern": "suffix"}, {"en": {}}
        config = draft.config()._replace(gate=CheckSettings(ignore=(Kind.UNKNOWN_LOCALE,)))
        aliases = [file_in(self._folder, name) for name in self._walk.aliases]
        html = HtmlFiles(config, {config.trees[0]: dict(files)}, aliases, {})
        hosts = bare_host(mount.origin), bare_host(self._given.origin)
        urls = old_sitemap.files_at(
            [url for url in self.old.entries if bare_host(url) in hosts], files
        )
        old = {b: self.old.entries[urls[b.name]].locale for b in html.files if b.name in urls}
        left_over = exclusions.left_over(html, [] if self.old.unread else old, self._anchors)
        return evidence_of(html, old, left_over) or evidence_of(html, old, ())

    def _add_address(self) -> list[str]:
        given, found, draft, lines = self._given, self._home.mount, self.draft, []
        draft.build |= {"outDir": self._home.folder, "origin": given.origin}
        if given.base:
            draft.build["base"] = given.base
        elif found.base:
            reason = "The pages' canonicals or the old sitemap give this path."
            draft.set("base", found.base, reason)
            lines.append(f"The site is taken to be at {given.origin}{found.base}/. {reason}")
        if found.origin != given.origin:
            lines.append(
                f"The pages say that they are at {found.origin}; build them for {given.origin}."
            )
        return lines

    def _add_locales(self, locales: list[LocalePlace]) -> None:
        draft, base = self.draft, self.draft.build.get("base", "")
        placed = [(self._tree_of(each), each) for each in locales]
        prefixes = [
            (tree.folder, _without_base(each.prefix, base) if each.origin else each.prefix)
            for tree, each in placed
        ]
        for (tree, locale), (folder, prefix) in zip(placed, prefixes, strict=True):
            code = code_for(locale, tree.pages, prefixes.count((folder, prefix)) > 1)
            taken = [*draft.locales, *(each.tags[0] for each in locales if each is not locale)]
            code = locale.tags[0] if fold(code) in map(fold, taken) else code
            table: dict[str, Any] = {}
            is_alone = sum(other == folder for other, _ in prefixes) == 1
            if prefix != ("" if is_alone else f"/{code}"):
                table["prefix"] = prefix
            if locale.tags != (normalize_tag(code),):
                table["hreflang"] = list(locale.tags) if locale.tags[1:] else locale.tags[0]
            if tree is not self._home:
                table |= {"domain": locale.origin.split("//")[1].split(":")[0], "dir": folder}
            draft.locales[code] = table
        draft.comments["locales.picker"] = "The home page lets visitors choose a language."
        self._refuse_empty_locales()

    def _tree_of(self, locale: LocalePlace) -> _Tree:
        """Another host's pages are in the folder whose canonicals name it, or that has its name."""
        if locale.origin in ("", self._given.origin):
            return self._home
        host, tag = bare_host(locale.origin), locale.tags[0]
        names = dict.fromkeys([locale.origin.split("//")[1], host, tag, language_of(tag)])
        folders = [file_in(self._folder, name) for name in names]
        found = [tree for tree in self._trees if bare_host(tree.mount.origin) == host]
        found += [_Tree(each, self._given, []) for each in folders if os.path.isdir(each)]
        if not found:
            remedy = f"Put that host's pages in one of these: {few(folders, 4)}."
            raise InputError(Diagnostic("--locales", f"no folder was found for {locale}", remedy))
        return found[0]

    def _refuse_empty_locales(self) -> None:
        html = self._site().html
        used = {built.locale for built in html.files}
        for locale in (each for each in html.config.locales.values() if each not in used):
            if locale.prefix:
                problem = f"there is no page of {locale.code} in {locale.folder}{locale.prefix}"
                remedy = "A prefix is the locale's folder within the built site."
                raise InputError(Diagnostic("--locales", problem, remedy))

    def _site(self) -> Site:
        config = self.draft.config()
        site = Site(config, Store(config.root, read_only=True))
        site.sources.html.known = {file_in(self._folder, n): t for n, t in self._tags.items()}
        return site

    def _add_exclusions(self, site: Site) -> list[str]:
        # A sitemap that was read only in part may list any page.
        old = () if self.old.unread else self.old.entries
        pages, lines = exclusions.listed_pages(site), []
        left = set(pages)
        for reason, patterns in exclusions.proposals(site, old, self.generator, self._anchors):
            if patterns and len(exclusions.matching(site.config, patterns, pages)) == len(pages):
                lines.append("robots.txt disallows every page, so `doit check` will fail.")
                continue
            match = partial(exclusions.matching, site.config, pages=left)
            useful = [each for each in patterns if each[0] == "!" or match([each])]
            self.draft.excluded += [(pattern, reason) for pattern in useful]
            if excluded := match(useful):
                lines.append(f"Excluded {count(len(excluded), 'page')}: {few(useful)}. {reason}")
            left -= excluded
        return lines


def _without_base(path: str, base: str) -> str:
    return path.removeprefix(base) if f"{path}/".startswith(f"{base}/") else path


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
