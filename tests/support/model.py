"""The product again, as simply as can be and with none of its code: what should be on disk."""

from dataclasses import dataclass, field
from itertools import count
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
    page_stamps: dict | None = None  # (code, path) -> (digest, date)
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
            digest, date = (self.page_stamps or {}).get((original_locale, page.path), ("", ""))
            return date if digest == page.digest else ""
        return page.lastmod if self.sitemap.get("lastmod") else ""

    def entry(self, code, key):
        original_locale, page = self.listed(code)[key]
        versions = {c: self.listed(c).get(key) for c in sorted(self.locales)}
        links = {c: self.url(c, version[1].path) for c, version in versions.items() if version}
        text = f"<url>\n<loc>{escape(links[code])}</loc>\n{dated(self.date(original_locale, page))}"
        if len(links) > 1:
            default = {"x-default": links[self.x_default]} if self.x_default in links else {}
            for tag, url in (links | default).items():
                text += f'<xhtml:link rel="alternate" hreflang="{tag}" href="{escape(url)}"/>\n'
        return links[code], f"{text}</url>\n"

    def children(self, code):
        """Name in the tree -> text."""
        sections = {"": []}
        for key, (_, page) in self.listed(code).items():
            fits = [
                (len(p), n)
                for n, p in self.sitemap.get("sections", {}).items()
                if page.path.startswith(p)
            ]
            sections.setdefault(max(fits, default=(0, ""))[1], []).append(key)
        stem = f"sitemap-{code}" if self.sitemap["pattern"] == "suffix" else f"{code}/sitemap"
        ending = "xml.gz" if self.sitemap.get("gzip") else "xml"
        files = {}
        for section, keys in sections.items():
            for shard, members in self.shards(keys):
                name = ".".join(part for part in (stem, section, shard, ending) if part)
                body = "".join(text for _, text in sorted(self.entry(code, k) for k in members))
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

    def own_and_linked(self, code):
        listed = self.listed(code)
        own = {
            key: page.path
            for key, (original_locale, page) in listed.items()
            if original_locale == code
        }
        others = [self.listed(each) for each in self.locales if each != code]
        return own, {key for key in listed if any(key in other for other in others)}

    def stamp(self, now, prune):
        if self.sitemap.get("lastmod") == "content":
            old, new = self.page_stamps or {}, {}
            present = {(code, page.path): page for (code, _), page in self.pages.items()}
            gone = {at: line for at, line in old.items() if at not in present}
            for (code, path), page in present.items():
                renamed = [
                    at for at in gone if gone[at][0] == page.digest and is_renaming(at[1], path)
                ]
                if (code, path) in old:
                    date = old[code, path][1] if old[code, path][0] == page.digest else now
                elif renamed:
                    date = gone.pop(renamed[0])[1]
                else:
                    date = page.lastmod or now * any(each == code for each, _ in old)
                new[code, path] = page.digest, date
            self.page_stamps = new if prune else gone | new
        if self.sitemap.get("lastmod"):
            old = self.file_stamps
            self.file_stamps = {
                url: old[url] if old.get(url, ("",))[0] == text else (text, now)
                for url, text in self.child_urls(self.locales).items()
            }


def is_renaming(one, other):
    """Whether two paths are the same, but for a first folder."""
    shorter, longer = sorted((path.rstrip("/").split("/")[1:] for path in (one, other)), key=len)
    return shorter in (longer, longer[1:])


def prolog(name):
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<!-- pagedeck-tasks {name} -->\n'


def dated(date):
    return f"<lastmod>{date}</lastmod>\n" if date else ""
