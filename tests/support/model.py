"""The product again, as simply as can be and with none of its code: what should be on disk."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple
from urllib.parse import quote
from xml.sax.saxutils import escape

from blake3 import blake3

SERIAL = count()
SITEMAPS = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'


@dataclass
class Page:
    path: str
    noindex: bool = False
    lastmod: str = ""
    digest: str = field(default_factory=lambda: f"text {next(SERIAL)}")
    identity: int = field(default_factory=lambda: next(SERIAL))  # no file shows it


class Stamp(NamedTuple):
    identity: int
    digest: str
    date: str


@dataclass
class Model:
    locales: dict  # code -> its table in the config
    pages: dict = field(default_factory=dict)  # (code, key) -> Page
    host: str = "example.com"
    base: str = ""
    x_default: str | None = None
    not_found: tuple | None = None  # (code, key)
    exclude: str | None = None  # a folder
    sitemap: dict = field(default_factory=lambda: {"pattern": "suffix", "maxUrls": 4})
    page_stamps: dict = field(default_factory=dict)  # (code, path) -> Stamp, the latest last
    file_stamps: dict = field(default_factory=dict)  # URL -> (text, date)

    def host_of(self, code):
        return self.locales[code].get("domain") or self.host

    def folder_of(self, code):
        return f"{self.host_of(code)}/" if self.locales[code].get("domain") else ""

    def url(self, code, path):
        shared = [self.host_of(each) for each in self.locales].count(self.host_of(code)) > 1
        return f"https://{self.host_of(code)}{self.base}{f'/{code}' * shared}{quote(path, '/&')}"

    def listed(self, code):
        """Key -> the locale that the page comes from, and the page."""
        found, seen, original_locale = {}, set(), code
        while original_locale:
            own = {key: page for (each, key), page in self.pages.items() if each == original_locale}
            taken = {page.path for _, page in found.values()}
            found |= {
                k: (original_locale, p)
                for k, p in own.items()
                if k not in seen and p.path not in taken
            }
            seen |= own.keys()
            original_locale = self.locales[original_locale].get("fallback")
        return {
            key: (original_locale, page)
            for key, (original_locale, page) in found.items()
            if not page.noindex and (original_locale, key) != self.not_found
            if not (self.exclude and page.path.startswith(self.exclude))
        }

    def date(self, original_locale, page):
        if self.sitemap.get("lastmod") == "content":
            stamp = self.page_stamps.get((original_locale, page.path))
            return stamp.date if stamp and stamp.digest == page.digest else ""
        return page.lastmod if self.sitemap.get("lastmod") else ""

    def listings(self):
        return {code: self.listed(code) for code in sorted(self.locales)}

    def entry(self, code, key, listings):
        original_locale, page = listings[code][key]
        versions = {c: listed.get(key) for c, listed in listings.items()}
        links = {c: self.url(c, version[1].path) for c, version in versions.items() if version}
        text = f"<url>\n<loc>{escape(links[code])}</loc>\n{dated(self.date(original_locale, page))}"
        if len(links) > 1:
            default = {"x-default": links[self.x_default]} if self.x_default in links else {}
            for tag, url in (links | default).items():
                text += f'<xhtml:link rel="alternate" hreflang="{tag}" href="{escape(url)}"/>\n'
        return links[code], f"{text}</url>\n"

    def section_of(self, path):
        sections = self.sitemap.get("sections", {}).items()
        fits = [(len(start), name) for name, start in sections if path.startswith(start)]
        return max(fits, default=(0, ""))[1]

    def children(self, code):
        """Name in the tree -> text."""
        sections, listings = {"": []}, self.listings()
        for key, (_, page) in listings[code].items():
            sections.setdefault(self.section_of(page.path), []).append(key)
        stem = f"sitemap-{code}" if self.sitemap["pattern"] == "suffix" else f"{code}/sitemap"
        ending = "xml.gz" if self.sitemap.get("gzip") else "xml"
        files = {}
        for section, keys in sections.items():
            for shard, members in self.shards(keys):
                name = ".".join(part for part in (stem, section, shard, ending) if part)
                entries = sorted(self.entry(code, key, listings) for key in members)
                body = "".join(text for _, text in entries)
                start = f'<urlset {SITEMAPS} xmlns:xhtml="http://www.w3.org/1999/xhtml">'
                files[name] = f"{prolog(name)}{start}\n{body}</urlset>\n"
        return files

    def shards(self, keys, digits=""):
        if len(keys) <= self.sitemap["maxUrls"]:
            yield digits, keys
            return
        ids = {
            key: blake3(quote(key, "/&").encode()).hexdigest()[: len(digits) + 1] for key in keys
        }
        for each in set(ids.values()):
            yield from self.shards([key for key in keys if ids[key] == each], each)

    def files_by_locale(self):
        return {
            code: {self.folder_of(code) + name: text for name, text in self.children(code).items()}
            for code in self.locales
        }

    def child_urls(self, codes):
        return {
            f"https://{self.host_of(code)}{self.base}/{name}": text
            for code in codes
            for name, text in self.children(code).items()
        }

    def indexes(self):
        indexes = {}
        for folder in map(self.folder_of, self.locales):
            body = ""
            own = [code for code in self.locales if self.folder_of(code) == folder]
            for url, text in sorted(self.child_urls(own).items()):
                stamped, date = self.file_stamps.get(url, ("", ""))
                date = date if stamped == text and self.sitemap.get("lastmod") else ""
                body += f"<sitemap>\n<loc>{url}</loc>\n{dated(date)}</sitemap>\n"
            text = f"{prolog('sitemap.xml')}<sitemapindex {SITEMAPS}>\n{body}</sitemapindex>\n"
            indexes[f"{folder}sitemap.xml"] = text
        return indexes

    def guarded(self):
        """The locales' own pages and the entries that have links, each as (code, key) -> path."""
        listings, own, linked = self.listings(), {}, {}
        for code, listed in listings.items():
            for key, (original_locale, page) in listed.items():
                if original_locale == code:
                    own[code, key] = page.path
                if sum(key in each for each in listings.values()) > 1:
                    linked[code, key] = page.path
        return {"pages": own, "links": linked}

    def is_mass_loss(self, before):
        """The thresholds of docs/guard.md, after rows were removed. `before` is from `guarded`."""
        for what, now in self.guarded().items():
            had, lost = Counter(), Counter()
            for (code, key), path in before[what].items():
                groups = [("locale", code), ("site",)]
                if section := self.section_of(path):
                    groups += [("section", section), ("section", section, code)]
                if what == "pages" and path.count("/") > 1:
                    groups += [("folder", path.split("/")[1], each) for each in (code, "")]
                if what == "pages" and path == "/" and (code, key) not in now:
                    return True
                had.update(groups)
                lost.update(groups * ((code, key) not in now))
            for group, number in lost.items():
                if group[0] == "folder":
                    if number == had[group] >= 10:
                        return True
                elif number == had[group] >= 5 or (number >= 10 and number > had[group] / 4):
                    return True
        return False

    def stamp_pages(self, now, prune):
        """The table in docs/dates.md. A line at the page's own address comes first."""
        old, new = self.page_stamps, {}
        present = {(code, page.path): page for (code, _), page in self.pages.items()}
        gone = {at: stamp for at, stamp in old.items() if at not in present}
        for (code, path), page in present.items():
            # A page keeps its line if it moves within its locale, or its locale is renamed.
            former = [
                at
                for at, stamp in gone.items()
                if stamp.identity == page.identity
                if (at[1] == path or at[0] == code) and stamp.digest == page.digest
            ]
            if stamp := old.get((code, path)):
                date = stamp.date if stamp.digest == page.digest else now
            elif former:
                date = gone.pop(former[-1]).date
            else:
                date = page.lastmod or now * any(each == code for each, _ in old)
            new[code, path] = Stamp(page.identity, page.digest, date)
        self.page_stamps = new if prune else gone | new

    def stamp(self, now, prune):
        if self.sitemap.get("lastmod") == "content":
            self.stamp_pages(now, prune)
        if self.sitemap.get("lastmod"):
            old = self.file_stamps
            self.file_stamps = {
                url: old[url] if old.get(url, ("",))[0] == text else (text, now)
                for url, text in self.child_urls(self.locales).items()
            }


def prolog(name):
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<!-- pagedeck-tasks {name} -->\n'


def dated(date):
    return f"<lastmod>{date}</lastmod>\n" if date else ""
