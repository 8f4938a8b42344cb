"""`audit` reads a deployment as a crawler does, and compares it with the build and the source."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from email.message import Message
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple

from pagedeck_tasks.base.dates import AHEAD, earliest, moment_of
from pagedeck_tasks.base.diagnostics import InputError, count, few
from pagedeck_tasks.base.files import FileDigest, verified
from pagedeck_tasks.base.grouping import grouped
from pagedeck_tasks.base.urls import (
    exact_url,
    normalize_url,
    origin_in,
    readable,
    resolve,
    sections_of,
)
from pagedeck_tasks.base.workers import gc_disabled, progress
from pagedeck_tasks.check.findings import Findings, Verdict
from pagedeck_tasks.check.pages import PageChecks
from pagedeck_tasks.check.sitemaps import (
    Catalog,
    ExpectedFiles,
    FileChecks,
    LinkSets,
    Listed,
    check_entries,
)
from pagedeck_tasks.config.model import Config, Tree, history_name
from pagedeck_tasks.network.bodies import unpack
from pagedeck_tasks.network.options import Options
from pagedeck_tasks.network.server import Answer, Server, Servers
from pagedeck_tasks.pages.patterns import TOP_LEVEL, Sections
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.protocol.kinds import Kind, UnreadableFile
from pagedeck_tasks.protocol.robots import RobotsTxt, read_directives
from pagedeck_tasks.publish.records import ManifestRow, read_manifest, rows_of
from pagedeck_tasks.read.crawl import Document, crawl
from pagedeck_tasks.site import Site
from pagedeck_tasks.sources.html.tags import (
    PageTags,
    ReadOptions,
    as_served,
    read_tags,
    refresh_target,
)
from pagedeck_tasks.state.dating import build_times
from pagedeck_tasks.state.deployment import Deployment
from pagedeck_tasks.state.discovery import USUAL_NAMES, names_a_file
from pagedeck_tasks.state.files import FileState
from pagedeck_tasks.state.history import REMOVED
from pagedeck_tasks.survey.guard import MANY

_MANY_ENTRIES = 20
_NEARLY_ALL = 0.9
# The tags that we check are near the start of a page, so no more than this is read.
_READ_BYTES = 2 * limits.MIB
_FEED = re.compile("rss|atom|json", re.IGNORECASE)
_NO_LOCALE = ""

_ByLocale = dict[str, dict[str, str]]
"""Each locale's paths, with their dates."""


class _Expected(NamedTuple):
    """What the build says that a tree holds."""

    tree: Tree
    index_url: str
    files: ExpectedFiles


def audit_url(url: str, options: Options) -> Verdict:
    """Audit any site, or one of its files."""
    return _Audit(options, None).run({url: None}, is_whole_site=False)


def audit_site(site: Site, url: str | None, options: Options) -> Verdict:
    """Audit the tree at `url`, or without one every tree, and save the verdict for the report."""
    config, manifest = site.config, read_manifest(site.store)
    if not config.has_sitemap:
        remedy = "To audit any site, use `pagedeck-tasks audit URL`."
        raise InputError(config.file, "has no [build.sitemap]", remedy)
    targets = {}
    for tree in config.trees:
        index = tree.url(config.sitemap.index_name)
        if url is None or f"{index}/".startswith(url.rstrip("/") + "/"):
            rows = rows_of(tree, manifest.sitemaps if manifest else [])
            dates = {each: row.get("lastmod", "") for each, row in rows.items()}
            files = ExpectedFiles(rows or None, config.external_of(tree), dates)
            targets[url or tree.url("")] = _Expected(tree, index, files)
    if not targets:
        trees = few([tree.url("") for tree in config.trees], 10)
        remedy = f"Give {trees}; a preview server goes in --via."
        raise InputError("--url", f"{url} is not a tree of this site", remedy)
    verdict = _Audit(options, site).run(targets, is_whole_site=url is None)
    for expected in targets.values():
        verdict.keep(site.store, f"audit@{expected.tree.host}")
    return verdict


class _Audit:
    def __init__(self, options: Options, site: Site | None) -> None:
        self._options, self._site, self._servers = options, site, Servers(options)
        self._findings = Findings(site.config.gate) if site else Findings()
        self._catalog = Catalog(self._findings)
        self._hosts: dict[str, _HostFiles] = {}

    @gc_disabled()
    def run(self, targets: Mapping[str, _Expected | None], is_whole_site: bool) -> Verdict:
        site, catalog, hosts, link_sets = self._site, self._catalog, self._hosts, LinkSets()
        with closing(self._servers):
            for url, expected in targets.items():
                hosts[url] = _HostFiles(self._servers[origin_in(url)], catalog, link_sets)
                hosts[url].read(url, expected)
            whole = [url for url, each in hosts.items() if each.readings and each.complete]
            # A file that was picked by hand may be one of several, which list what it links to.
            origins = [origin_in(url) for url in whole if site or not names_a_file(url)]
            has_all = is_whole_site and len(origins) == len(hosts)
            unchecked = catalog.check_links(None if has_all else origins)
            catalog.check_spellings()
            pages, old = self._sample_pages(), 0
            if self._options.pages != 0 and (site is None or site.config.history):
                old = sum(map(self._sample_old_addresses, hosts.values()))
            if site:
                _compare(site, [(each, hosts[u]) for u, each in targets.items() if each], catalog)
            return self._verdict(pages, old, unchecked)

    def _sample_pages(self) -> dict[str, Any]:
        """Check pages that are spread evenly over all files, and return the counts and rates."""
        listed = self._catalog.listed if self._options.pages != 0 else ()
        origins, outcomes = set(map(origin_in, self._hosts)), []
        chosen = self._spread([url for url in listed if origin_in(url) in origins])
        with progress("Fetching pages", len(chosen), "page") as advance:
            for origin, own in groupby(chosen, origin_in):
                for answer in self._servers[origin].get_all(own, _READ_BYTES, follow=False):
                    with answer.body:
                        outcomes.append(self._check_page(answer))
                    advance(1)
        return {
            "wanted": len(chosen),
            "fetched": len(outcomes),
            "errorRate": outcomes.count("error") / len(outcomes) if outcomes else None,
            "redirectRate": outcomes.count("redirect") / len(outcomes) if outcomes else None,
        }

    def _check_page(self, answer: Answer) -> str:
        url, file, links, _, _ = self._catalog.listed[answer.url]
        if answer.redirected_to:
            self._findings.add(Kind.REDIRECT, file, url, f"to {answer.redirected_to}")
            return "redirect"
        if answer.problem or (tags := _page_tags(answer)) is None:
            kind = Kind.NO_PAGE if answer.status in (404, 410) else Kind.UNREADABLE
            self._findings.add(kind, file, url, answer.problem or "broken gzip")
            return "error"
        in_page = partial(resolve, page=tags.base)
        PageChecks(self._findings).check_page(file, url, lambda: links, tags, in_page)
        return "page"

    def _sample_old_addresses(self, host: "_HostFiles") -> int:
        """Ask for the addresses that the history shows as gone, and count them."""
        # A history is beside the site's own index, which was read first.
        if not (index := next(iter(host.files.values()), None)) or not index.is_index:
            return 0
        add, file, asked = self._findings.add, history_name(index.url), 0
        place, _, name = index.url.rpartition("/")
        try:
            gone = _old_addresses(Deployment(place, name, self._servers))
        except InputError as error:
            # Without a config, it is not known that there should be a history.
            if self._site:
                add(Kind.UNREADABLE, file, detail=error.faults[0].problem)
            return 0
        urls = self._spread(sorted(gone.keys() - self._catalog.listed.keys()))
        for answer in host.server.get_all(urls, _READ_BYTES, follow=False):
            url, asked = answer.url, asked + 1
            with answer.body:
                if answer.status == 200 and not answer.problem:
                    if _is_indexable(answer):
                        add(Kind.STILL_SERVED, file, url, cause="served")
                # S3 answers 403 for a missing file.
                elif answer.status in (403, 404, 410):
                    if target := self._intended_target(url) or gone[url]:
                        problem = f"it gives {answer.problem}, and should lead to {target}"
                        add(Kind.NOT_REDIRECTED, file, url, problem, cause="not found")
                elif not answer.redirected_to:
                    add(Kind.UNREADABLE, file, url, answer.problem)
        return asked

    def _intended_target(self, url: str) -> str | None:
        # A source that cannot be read has its own finding.
        with suppress(InputError):
            return self._site.redirect(url) if self._site else None
        return None

    def _spread(self, urls: list[str]) -> list[str]:
        number = len(urls) if self._options.pages is None else min(self._options.pages, len(urls))
        return [urls[at * len(urls) // number] for at in range(number)]

    def _verdict(self, pages: dict[str, Any], old: int, unchecked: int) -> Verdict:
        read, budget, via = self._hosts, self._servers.budget, self._options.via
        files, where = [file for each in read.values() for file in each.sitemaps], few(list(read))
        whole, fetched = sum(each.complete for each in files), pages["fetched"]
        if budget.stop_reason:
            detail = f"of {budget.stop_reason}{budget.held_by}"
            self._findings.add(Kind.BUDGET, where, detail=detail)
        capped = any(each.status == Kind.OVER_CAP for each in files)
        partial = bool(budget.stop_reason) or not all(each.complete for each in read.values())
        extent = [
            count(len(self._catalog.listed), "URL"),
            f"{whole:,} of {count(len(files), 'sitemap')} read in full",
            f"{count(fetched, 'page')} fetched" if fetched else "no page was fetched",
        ]
        if old:
            extent.append(f"{count(old, 'former page')} asked for")
        where += f" through {via}" if via else ""
        subject = f"{'PARTIAL' if partial else 'Complete'} audit of {where} ({', '.join(extent)})"
        links = f"{count(unchecked, 'link')} could not be judged, since some targets were not read."
        facts = {
            "url": next(iter(read)),
            "via": via or None,
            "partial": partial,
            "truncated": bool(budget.stop_reason) or capped,
            "stopReason": budget.stop_reason or ("size" if capped else None),
            "budget": {
                "maxRequests": budget.requests,
                "requests": budget.used,
                "maxSeconds": budget.seconds,
                "seconds": round(budget.elapsed, 3),
            },
            "children": [each._asdict() for each in files],
            "pages": pages,
            "oldAddresses": old,
            "unjudgedLinks": unchecked,
        }
        return self._findings.verdict(subject, links if unchecked else "", **facts)


class _HostFiles(FileChecks):
    def __init__(self, server: Server, catalog: Catalog, link_sets: LinkSets) -> None:
        super().__init__(catalog.findings, server)
        self.server, self._catalog, self._link_sets = server, catalog, link_sets
        self._robots_url, data = f"{server.base_url}/robots.txt", None
        try:
            data = server.robots()
        except UnreadableFile as error:
            self.findings.add(Kind.UNREADABLE, self._robots_url, detail=error.finding.problem)
        self._robots, self._has_read_robots = RobotsTxt(data or b""), data is not None

    def read(self, url: str, expected: _Expected | None) -> None:
        """Read the file at a URL, or the sitemaps of the site that is there."""
        if expected:
            self._read_site(expected.index_url, expected.files)
        elif names_a_file(url):
            self._read_from(url, ExpectedFiles())
        elif named := self._robots.sitemaps_under(url.rstrip("/")):
            self._read_site(named[0], ExpectedFiles())
        else:
            has_others = any(map(exact_url, self._robots.sitemaps))
            self._read_site(f"{url.rstrip('/')}/{USUAL_NAMES[0]}", ExpectedFiles(), has_others)
        for file in (url for url in self.files if not self._robots.allows(url)):
            self.findings.add(Kind.BLOCKED, file, detail="so no crawler reads it")

    def _read_site(self, first: str, built: ExpectedFiles, is_guess: bool = False) -> None:
        """Read one file, and then the others that robots.txt names on this host."""
        add, named = self.findings.add, self._robots.sitemaps_under(self.server.base_url)
        for line in self._robots.sitemaps:
            if (url := exact_url(line)) is None:
                add(Kind.RELATIVE_SITEMAP, self._robots_url, detail=line)
            elif url not in named:
                detail = f"{url} is on another host, and was not read"
                add(Kind.OTHER_SITEMAP, self._robots_url, detail=detail)
        self._read_from(first, built, is_guess)
        if self._has_read_robots and first not in named and first in self.readings:
            add(Kind.NOT_IN_ROBOTS, self._robots_url, detail=first)
        self.reconcile(first, built)
        for other in named:
            if other not in self.readings:
                self._read_from(other, ExpectedFiles())

    def _read_from(self, start: str, built: ExpectedFiles, is_guess: bool = False) -> None:
        """Check an index or a sitemap, and all that it names. A guessed file need not exist."""
        for file in crawl(self.server, [start], set(self.readings)):
            self._catalog.found_through[file.url] = (
                file.url if file.url in built.external else start
            )
            entries = check_entries(file, file.url, self._robots, self._link_sets, self.findings)
            if is_guess and file.url == start and file.error and not file.count:
                return
            dates = {each.url: each.lastmod for each in entries if each.lastmod}
            by_clock = [dates[url] for url in build_times(dates, file.count)]
            if len(by_clock) >= max(_MANY_ENTRIES, _NEARLY_ALL * file.count):
                problem = f"{len(by_clock):,} of its {file.count:,} entries are dated {by_clock[0]}"
                self.findings.add(Kind.ONE_TIME, file.url, detail=problem)
            self.record(file, built, self._catalog.add(entries))


def _compare(site: Site, hosts: list[tuple[_Expected, _HostFiles]], catalog: Catalog) -> None:
    """Compare the deployment with the build, with the source and with the limits on its age."""
    findings, codes, entries = catalog.findings, list[str](), list[Listed]()
    indexes = (catalog.found_through[each.file] for each in catalog.listed.values())
    by_index = grouped(indexes, catalog.listed.values())
    for expected, host in hosts:
        if expected.files.rows is None:
            problem = "no file was compared by its bytes"
            remedy = "That is expected in a scheduled job. After a build, audit in the same folder."
            findings.add(Kind.NO_MANIFEST, expected.index_url, "", problem, remedy)
        elif host.readings[expected.index_url].complete:
            _compare_urls(site.config, expected.files.rows, host, by_index[expected.index_url])
        # A tree that was not read in full is skipped: that is an error already.
        own = (
            f for url, f in host.files.items() if catalog.found_through[url] == expected.index_url
        )
        if all(file.complete for file in own):
            codes += expected.tree.codes
            entries += by_index[expected.index_url]
    if not codes:
        return
    source = {}
    try:
        source = {code: set(site.undated.listings[code].paths.values()) for code in codes}
    except InputError as error:
        findings.add(Kind.NO_SOURCE, error.faults[0].place, detail=error.faults[0].problem)
    deployed = _by_locale(site, entries, source)
    if source:
        _check_drift(site.config, source, deployed, findings)
    for section, days in site.config.gate.max_ages:
        _check_age(site.config, deployed, section, days, findings)


def _compare_urls(
    config: Config, rows: Mapping[str, ManifestRow], host: _HostFiles, entries: list[Listed]
) -> None:
    """Report the URLs in which the deployment differs, if the built files match the manifest."""
    is_stale = any(each.status == Kind.STALE for each in host.readings.values())
    if rows.keys() <= host.readings.keys() and not is_stale:
        return
    files = [(config.at(row["file"]), FileDigest(row["blake3"])) for row in rows.values()]
    if not all(verified(files)):
        return
    built = FileState()
    for url, (path, _) in zip(rows, files, strict=True):
        built.add(Document.on_disk(url, path))
    planned, live = built.entries(), {each.url: each.file for each in entries}
    unread = {url for url, reading in host.readings.items() if not reading.complete}
    for url in sorted(url for url in planned.keys() - live if planned[url].file not in unread):
        host.findings.add(Kind.ADDITION_ABSENT, planned[url].file, url)
    for url in sorted(live.keys() - planned):
        host.findings.add(Kind.REMOVAL_DEPLOYED, live[url], url)


def _by_locale(site: Site, entries: list[Listed], source: dict[str, set[str]]) -> _ByLocale:
    """Prefixes may be shared or nested, so a URL belongs to the locale whose source has it."""
    found: _ByLocale = defaultdict(dict)
    for entry in entries:
        url = entry.url
        paths = {
            code: locale.local(url[len(locale.base_url) :])
            for code, locale in site.config.locales.items()
            if url.startswith(locale.base_url)
        }
        owners = (code for code, path in paths.items() if path in source.get(code, ()))
        code = next(owners, _NO_LOCALE) or site.sources.locales.code_of(url, "")
        found[code if code in paths else _NO_LOCALE][paths.get(code, url)] = entry.lastmod or ""
    return found


def _check_drift(
    config: Config, source: dict[str, set[str]], deployed: _ByLocale, findings: Findings
) -> None:
    """A group's drift is the share of its URLs, deployed or in the source, that only one has."""
    if all(source.get(code, set()) == deployed[code].keys() for code in {*source, *deployed}):
        return
    paths = {code: sorted({*source.get(code, ()), *deployed[code]}) for code in source | deployed}
    strays = paths.pop(_NO_LOCALE, [])
    sections = Sections(config, chain.from_iterable(paths.values()))
    sizes = Counter({("the", "site"): sum(map(len, paths.values())) + len(strays)})
    absent, extra = defaultdict(list), defaultdict(list, {("the", "site"): strays})
    for code, own in paths.items():
        for path, section in zip(own, sections.of(own), strict=True):
            for group in (("locale", code), ("section", section)):
                sizes[group] += 1
                if path not in deployed[code]:
                    absent[group].append(config.locales[code].url(path))
                elif path not in source.get(code, ()):
                    extra[group].append(config.locales[code].url(path))
    for (kind, name), size in sorted(sizes.items()):
        sides = {"Not deployed": absent[kind, name], "Not in the source": extra[kind, name]}
        number = sum(map(len, sides.values()))
        # One new page is a large share of a small folder, which nobody declared as a section.
        if not number or name == TOP_LEVEL or (name.startswith("/") and number < MANY):
            continue
        detail = f"{number:,} of {count(size, 'URL')} ({number / size:.1%})"
        detail += "".join(
            f". {side}: {readable(few(urls))}" for side, urls in sides.items() if urls
        )
        if number / size > config.gate.max_drift:
            findings.add(Kind.DRIFTED, f"{kind} {name}", detail=detail)
        elif kind != "section":
            findings.add_as_note(Kind.DRIFTED, f"{kind} {name}", detail)


def _check_age(
    config: Config, deployed: _ByLocale, section: str, days: float, findings: Findings
) -> None:
    """Check one section, or without one every locale and every declared section."""
    declared = config.sitemap.sections
    prefixes = {section: section.removesuffix("/")} if section.startswith("/") else declared
    now = datetime.now(UTC)
    newest: dict[str, tuple[datetime, str]] = {}
    for code, dates in deployed.items():
        if code == _NO_LOCALE or config.locales[code].is_neutral:
            continue
        for date, name in zip(dates.values(), sections_of(dates, prefixes), strict=True):
            moment = moment_of(date)
            if moment is None or moment > now + AHEAD or (section and name != section):
                continue
            # A day without a time lasts until its end.
            dated = moment if "T" in date else moment + timedelta(days=1), date
            groups = [f"section {name}"] if name else []
            if not section:
                groups.append(f"locale {code}")
            for group in groups:
                newest[group] = max(dated, newest.get(group, dated))
    if section and not newest:
        problem = f"{readable(section)!r} in check.maxAgeDays has no deployed page with a date"
        findings.add(Kind.UNUSED_PATTERN, config.file, detail=problem)
    for group, (moment, date) in sorted(newest.items()):
        if now - moment > timedelta(days=days):
            detail = f"its newest date is {date}, and the limit is {days:g} days"
            findings.add(Kind.NOT_UPDATED, readable(group), detail=detail)


def _old_addresses(deployment: Deployment) -> dict[str, str]:
    """Map each URL that has gone to the new one of its page, if the page has kept its key."""
    if (main := deployment.main()) is None:
        raise InputError(deployment.place, "is missing")
    old, new = {}, {}
    for key, code, address, _, _, flags, _ in deployment.changed_rows(main, {*dict(main.changes)}):
        if flags == REMOVED:
            old[deployment.place + address] = key, code
        else:
            new[key, code] = deployment.place + address
    return {url: new.get(page, "") for url, page in old.items()}


def _is_indexable(answer: Answer) -> bool:
    if (tags := _page_tags(answer)) is None or tags.noindex or tags.refresh:
        return False
    return not tags.canonical or resolve(tags.canonical, tags.base) == normalize_url(answer.url)


def _page_tags(answer: Answer) -> PageTags | None:
    """Read a page's tags and headers together. If they disagree, the worse one is reported."""
    tags, headers = PageTags(), answer.headers
    if "html" in headers.get("Content-Type", "text/html").lower():
        try:
            data = unpack(answer.body, _READ_BYTES)[-1]
        except UnreadableFile:
            return None
        tags = as_served(read_tags(_in_utf8(data, answer.charset), ReadOptions()))
    directives = map(read_directives, headers.get_list("X-Robots-Tag"))
    times = [tags.noindex_from, *(each.noindex_from for each in directives)]

    def elsewhere(href: str) -> str | None:
        url = resolve(href, answer.url) if href else None
        return url if url != normalize_url(answer.url) else None

    canonical, hreflangs = None, ""
    for href, relations, tag in _links_in(headers.get("Link", "")):
        if "canonical" in relations and not tag:
            canonical = canonical or elsewhere(href)
        elif "alternate" in relations and tag:
            # A page's `<base>` does not apply to its headers.
            hreflangs += f"{tag}\t{resolve(href, answer.url) or href}\n"
    refresh = elsewhere(refresh_target(headers.get("Refresh", "")))
    return tags._replace(
        base=resolve(tags.base, answer.url) or answer.url,
        noindex_from=earliest(*times),
        canonical=canonical or tags.canonical,
        refresh=refresh or tags.refresh,
        hreflangs=tags.hreflangs + hreflangs,
    )


def _links_in(header: str) -> Iterator[tuple[str, list[str], str]]:
    """Yield each link's URL, relations and hreflang tag.

    httpx's own parser stops at a quoted `=` and splits a URL at `;`, so `email` is used.
    """
    parts = re.split(r"(?:^|,)\s*<([^>]*)>", header)
    for url, parameters in zip(parts[1::2], parts[2::2], strict=True):
        link = Message()
        link["Link"] = f"link{parameters}"
        rel, tag, kind = (str(link.get_param(n, "", "Link")) for n in ("rel", "hreflang", "type"))
        # A link to a feed has a language too, and is not a translation.
        yield url.strip(), rel.lower().split(), "" if _FEED.search(kind) else tag.strip()


def _in_utf8(data: bytes, charset: str | None) -> bytes:
    """Apply the header's charset, adding a BOM so that it overrides the page's own charset."""
    if charset and not data.startswith((BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE)):
        with suppress(LookupError, ValueError):
            return data.decode(charset, "replace").encode("utf-8-sig")
    return data
