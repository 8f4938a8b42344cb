"""Guesses a config from a built site and its old sitemap."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, count, few, os_errors
from pagedeck_tasks.base.files import read_file
from pagedeck_tasks.base.languages import language_of, normalize_tag
from pagedeck_tasks.base.store import Store
from pagedeck_tasks.base.urls import bare_host, readable
from pagedeck_tasks.commands.init import evidence, exclusions, old_sitemap, settings
from pagedeck_tasks.commands.init.draft import ConfigDraft
from pagedeck_tasks.commands.init.evidence import Files, Mount, PageEvidence
from pagedeck_tasks.commands.init.locales import (
    LocalePlace,
    codes_in,
    commonest,
    marker_of,
    plain_paths,
    same_language,
    with_distinct_tags,
)
from pagedeck_tasks.commands.init.proposal import MOST_OTHERS, Proposal
from pagedeck_tasks.config.model import CheckSettings, file_in
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.html.files import HtmlFiles, address_of, anchors_of
from pagedeck_tasks.sources.html.scan import read_pages
from pagedeck_tasks.sources.html.tags import PageTags, ReadOptions
from pagedeck_tasks.sources.html.walk import walk
from pagedeck_tasks.sources.sources import hosting_of

_PAGES = (None, Omit.COPY, Omit.BAD_CANONICAL)
_MARKS = "Where locales share a prefix, a page's `lang` or its path must name its locale."


class _HostPages(NamedTuple):
    """The files of one host."""

    folder: str
    mount: Mount
    pages: list[PageEvidence]


class Guess:
    """Each step adds to the draft, and the later ones try the draft on the site."""

    def __init__(self, folder: str, given: Mount) -> None:
        self.draft, self._folder, self._given = ConfigDraft(), folder, given
        with os_errors("read", folder):
            self._walk = walk(folder, followed=_linked_folders(folder), others=True)
        names = list(self._walk.stat_keys)
        self._tags = dict(read_pages(folder, names, ReadOptions(), parallel=True))
        self._anchors = cache(partial(anchors_of, os.getcwd()))
        public = {name: t for name, t in self._tags.items() if not (t.refresh or t.noindex)}
        home = min(public, key=lambda n: (n.count("/"), "index." not in n, n), default="")
        home_page = (home and read_file(os.path.join(folder, home))) or b""
        self._generator = settings.generator_of(home_page)
        self.old = old_sitemap.read_old_sitemap(folder, given, public, home_page)
        self._trees = list(self._read_trees(public))
        if not self._trees:
            raise InputError.of(_no_pages(folder, self._tags))
        self._home = min(self._trees, key=lambda tree: tree.mount.origin != given.origin)
        self._remarks = self._add_address()

    def propose(self) -> tuple[list[LocalePlace], list[str]]:
        """Return the likeliest locales, and the reasons to doubt them."""
        locales: list[LocalePlace] = []
        doubts, known = [], {page.language for tree in self._trees for page in tree.pages}
        for tree in sorted(self._trees, key=lambda tree: tree is not self._home):
            # A text in another of the site's languages is only not yet translated.
            own = [p._replace(text="") if p.text in known - {p.language} else p for p in tree.pages]
            proposal = Proposal(own, "".join(tree.mount))
            doubts += proposal.doubts
            origin = "" if tree is self._home else tree.mount.origin
            locales += [each._replace(origin=origin) for each in proposal.locales]
        locales = with_distinct_tags(locales, doubts)
        empty = self._add_locales(locales)
        doubts += [f"No page would be in {each}, so it is left out. {_MARKS}" for each in empty]
        pages = (page for tree in self._trees for page in tree.pages)
        if overruled := [page for page in pages if page.is_overruled and page.lang]:
            first = overruled[0]
            self._remarks.append(
                f"The text of {count(len(overruled), 'page')} overruled their `lang`, so correct "
                f"that: {readable(first.address)} says {first.lang}, and is in {first.text}."
            )
        return [each for each in locales if each not in empty], doubts or self._misfiled()

    def complete(self, locales: list[LocalePlace]) -> list[str]:
        """Fill in the draft, and return the lines to print about it."""
        draft, old, lines = self.draft, self.old.entries, self._remarks
        for locale in self._add_locales(locales):
            tree, place = self._place(locale)
            remedy = "A prefix is the locale's folder within the built site."
            problem = f"there is no page of {locale.tags[0]} in {tree.folder}{place.prefix}"
            raise InputError("--locales", problem, remedy if locale.prefix else _MARKS)
        if hosting := hosting_of(self._folder):
            draft.set("hosting", *hosting)
        old_sitemap.add_index(draft, self.old, self._generator)
        # If the build will stop, the remaining guesses are skipped, and `init` prints the fault.
        with suppress(InputError):
            settings.add_spelling(draft, self._site().html, old, self._generator)
            others = {file_in(self._folder, name) for name in self._walk.others}
            old_sitemap.add_documents(draft, site := self._site(), old, others)
            lines += self._add_exclusions(site)
            tags = old_sitemap.with_old_links((site := self._site()).html, old)
            linked = self._site(tags) if tags else site
            settings.add_default(draft, linked.html)
            old_sitemap.add_pairs(draft, site, linked)
            old_sitemap.add_media(draft, old)
            lines += old_sitemap.add_dates(draft, site, old)
        lines += old_sitemap.save_copies(self.old, self._folder)
        return lines + old_sitemap.describe(draft.config(), self.old, self._generator)

    def _misfiled(self) -> list[str]:
        """Where locales share a prefix, the build goes by a page's `lang`, which may be wrong."""
        site, pages, wrong = self._site(), Counter[str](), defaultdict(list)
        known = {(tree.folder, page.address): page for tree in self._trees for page in tree.pages}
        for built in site.html.files:
            page = known.get((built.tree.folder, address_of(built.name)))
            if page and page.tags and (locale := built.locale):
                pages[page.language] += 1
                sharing = (e for e in site.config.locales.values() if e.base_url == locale.base_url)
                right = [e for e in sharing if page.language in map(language_of, e.tags)]
                if right and locale not in right and not marker_of(locale.tags[0], page.address):
                    wrong[page.language].append(f"{built.address} would be in {locale.code}")
        return [
            f"{own[0]}, but it is in {language}. {_MARKS}"
            for language, own in wrong.items()
            if len(own) > MOST_OTHERS * pages[language]
        ]

    def _read_trees(self, public: Files) -> Iterator[_HostPages]:
        # The old sitemap gives the site's address only if no page does.
        listed = {} if evidence.mount_of(public) else old_sitemap.files_at(self.old.entries, public)
        located = public | {name: PageTags(canonical=url) for name, url in listed.items()}
        mounts = evidence.trees_in(located, self._given.origin)
        rest = {name: t for name, t in located.items() if name.split("/")[0] not in mounts}
        for name, mount in ({"": evidence.mount_of(rest) or self._given} | mounts).items():
            files = {
                each.removeprefix(name and f"{name}/"): tags
                for each, tags in self._tags.items()
                if (first := each.split("/")[0]) == name or not (name or first in mounts)
            }
            folder = file_in(self._folder, name).rstrip("/") or "."
            if pages := self._evidence(folder, mount, files):
                yield _HostPages(folder, mount, pages)

    def _evidence(self, folder: str, mount: Mount, files: Files) -> list[PageEvidence]:
        """Have the build's own code find the pages, as if they were all in one language."""
        draft = ConfigDraft()
        draft.build = {"outDir": folder, "origin": mount.origin, "base": mount.base or "/"}
        draft.locales = {"en": {}}
        config = draft.config()._replace(gate=CheckSettings(ignore=(Kind.UNKNOWN_LOCALE,)))
        aliases = [file_in(self._folder, name) for name in self._walk.aliases]
        html = HtmlFiles(config, {config.trees[0]: dict(files)}, aliases, {})
        hosts = bare_host(mount.origin), bare_host(self._given.origin)
        urls = old_sitemap.files_at(
            [url for url in self.old.entries if bare_host(url) in hosts], files
        )
        old = {b: self.old.entries[urls[b.name]].locale for b in html.files if b.name in urls}
        left_over = exclusions.left_over(html, [] if self.old.unread else old, self._anchors)
        return evidence.evidence_of(html, old, left_over) or evidence.evidence_of(html, old, ())

    def _add_address(self) -> list[str]:
        given, found, draft, lines = self._given, self._home.mount, self.draft, []
        draft.build |= {"outDir": self._home.folder, "origin": given.origin}
        if given.base:
            draft.build["base"] = given.base
        # A site that has moved to its own domain has left the old host's path behind.
        elif found.base and bare_host(found.origin) == bare_host(given.origin):
            reason = "The pages' canonicals or the old sitemap give this path."
            draft.set("base", found.base, reason)
            lines.append(f"The site is taken to be at {given.origin}{found.base}/. {reason}")
        if found.origin != given.origin:
            there, here = "".join(found), given.origin + draft.build.get("base", "")
            lines.append(f"The pages say that they are at {there}; build them for {here}.")
        return lines

    def _add_locales(self, locales: list[LocalePlace]) -> list[LocalePlace]:
        """Put these locales in the draft, and return those to which the build gives no page."""
        placed = {given: self._place(given) for given in locales}
        sharing = Counter((tree.folder, place.prefix) for tree, place in placed.values())
        names = {
            place: _code_in_paths(place, tree)
            if sharing[tree.folder, place.prefix] > 1
            else place.code
            for tree, place in placed.values()
        }
        codes = self.draft.set_locales(names)
        for tree, place in placed.values():
            if tree is not self._home:
                self.draft.locales[codes[place]]["dir"] = tree.folder
        # A locale with a folder of its own may be unlaunched, and have only `noindex` pages.
        files = self._site().html.files
        used = {b.locale.code for b in files if b.locale and (b.locale.prefix or b.omit in _PAGES)}
        return [given for given, (_, place) in placed.items() if codes[place] not in used]

    def _place(self, locale: LocalePlace) -> tuple[_HostPages, LocalePlace]:
        """Find a locale's files, and take the site's base out of a prefix that was in a URL."""
        base = self.draft.build.get("base", "")
        if locale.origin and f"{locale.prefix}/".startswith(f"{base}/"):
            locale = locale._replace(prefix=locale.prefix.removeprefix(base))
        if locale.origin in ("", self._given.origin, self._home.mount.origin):
            return self._home, locale._replace(origin="")
        # Another host's pages are in the folder whose canonicals name it, or that has its name.
        host, tag = bare_host(locale.origin), locale.tags[0]
        names = dict.fromkeys([locale.origin.split("//")[1], host, tag, language_of(tag)])
        folders = [file_in(self._folder, name) for name in names]
        found = [tree for tree in self._trees if bare_host(tree.mount.origin) == host]
        found += [_HostPages(each, self._given, []) for each in folders if os.path.isdir(each)]
        if not found:
            remedy = f"Put that host's pages in one of these: {few(folders, 4)}."
            raise InputError("--locales", f"no folder was found for {locale}", remedy)
        return found[0], locale

    def _site(self, changed: Files | None = None) -> Site:
        config = self.draft.config()
        site = Site(config, Store(config.root, read_only=True))
        site.sources.html.known = {file_in(self._folder, n): t for n, t in self._tags.items()}
        site.sources.html.known |= changed or {}
        return site

    def _add_exclusions(self, site: Site) -> list[str]:
        # A sitemap that was read only in part may list any page.
        old = () if self.old.unread else self.old.entries
        pages, lines = exclusions.listed_pages(site), []
        left = set(pages)
        for reason, patterns in exclusions.proposals(site, old, self._generator, self._anchors):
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


def _code_in_paths(locale: LocalePlace, tree: _HostPages) -> str:
    """Name a locale that shares its prefix as its pages' paths do, which pairs those pages."""
    tag = locale.tags[0]
    own = [page for page in tree.pages if same_language(page.language, tag)] or tree.pages
    # A name such as `about-us` ends in a country's code by chance, and has no other version.
    versions = Counter(path for page in tree.pages for path in plain_paths(page.address))
    marked = ((marker_of(tag, page.address), codes_in(page.address)) for page in own)
    markers = [code for code, paths in marked if code and versions[paths[code]] > 1]
    return tag if tag in map(normalize_tag, markers) else commonest(markers) or locale.code


def _no_pages(folder: str, files: Files) -> Diagnostic:
    if hidden := [name for name, tags in files.items() if tags.noindex and "404" not in name]:
        problem = f"holds no public HTML page: {few(sorted(hidden))} say `noindex`"
        remedy = "Likely this is a preview build. Build the site for production, without that tag."
        return Diagnostic(folder, problem, remedy)
    if blank := [name for name, tags in files.items() if tags.no_page == Omit.BLANK.name]:
        problem = f"holds no public HTML page: there is no title or text in {few(sorted(blank))}"
        remedy = "Have the generator render the pages, or list them in a route table."
        return Diagnostic(folder, problem, remedy)
    remedy = "Build the site first, and name the folder that you deploy."
    return Diagnostic(folder, "holds no public HTML page", remedy)


def _linked_folders(folder: str) -> list[str]:
    """Return the folders that lead out of the tree by a link, as a locale's may."""
    top = os.path.realpath(folder) + os.sep
    targets = {n: os.path.realpath(os.path.join(folder, n)) + os.sep for n in os.listdir(folder)}
    return [n for n, to in targets.items() if not (to.startswith(top) or top.startswith(to))]
