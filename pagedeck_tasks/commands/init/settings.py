"""Guesses the settings that depend on a site's generator, and on how it spells URLs."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.commands.init.draft import ConfigDraft
from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles, address_of, links_without_ending
from pagedeck_tasks.state.model import Entries


class Generator(NamedTuple):
    name: str
    sign: bytes
    """Its home pages hold this text."""
    non_pages: tuple[str, ...] = ()
    has_clean_urls: bool = False
    sitemap_switch: str = ""
    reads_sitemap: bool = False
    """Its scripts read its own sitemap.xml, which an index cannot replace."""


GENERATORS = (
    Generator("Material for MkDocs", b'"navigation.instant"', reads_sitemap=True),
    Generator("Material for MkDocs", b'"provider": "mike"', reads_sitemap=True),
    Generator(
        "Next.js",
        b"/_next/",
        ("/_not-found", "/_not-found.html"),
        True,
        "remove app/sitemap.ts or next-sitemap",
    ),
    Generator(
        "Nuxt", b"/_nuxt/", ("/200.html", "/200", "/sitemap.xml"), True, "remove the sitemap module"
    ),
    Generator("SvelteKit", b"/_app/immutable/", ("/200.html", "/200"), True),
    Generator("Gatsby", b"___gatsby", ("/offline-plugin-app-shell-fallback/", "/dev-404-page/")),
    Generator("Docusaurus", b"Docusaurus v", (), False, "set `sitemap: false` in the preset"),
    Generator("VitePress", b"VitePress v", (), False, "remove `sitemap` from its config"),
    Generator("Astro", b'content="Astro v', (), False, "remove the sitemap integration"),
    Generator("Hugo", b"Hugo 0.", (), False, "add `sitemap` to disableKinds"),
    Generator(
        "Sphinx",
        b"_static/",
        ("/_static/", "/_downloads/", "/search.html"),
        False,
        "remove sphinx_sitemap from its extensions",
    ),
)


def generator_of(home: bytes) -> Generator | None:
    return next((each for each in GENERATORS if each.sign in home), None)


def add_spelling(
    draft: ConfigDraft, html: HtmlFiles, old: Entries, generator: Generator | None
) -> None:
    """A page's canonical settles its own address, so only the other pages count here."""
    silent = {built for built in html.files if not (built.omit or built.tags.canonical)}
    urls = {built.name: url for url in old if (built := html.locate(url)) and built in silent}
    urls |= {built.name: url for built in silent if (url := _own_link(html, built))}
    plain = [url for name, url in urls.items() if address_of(name).endswith(".html")]
    folders = [url for name, url in urls.items() if name.endswith("/index.html")]
    reason = "The heads' links or the old sitemap spell the URLs so."
    if _most(url.endswith("/") for url in plain):
        draft.set("trailingSlash", "always", reason)
    elif _most(not url.endswith(("/", ".html")) for url in folders):
        draft.set("trailingSlash", "never", reason)
    if _most(not url.endswith(".html") for url in plain):
        draft.set("cleanUrls", True, reason)
    if "cleanUrls" in draft.build or not any(built.path.endswith(".html") for built in silent):
        return
    if links_without_ending(html):
        draft.set("cleanUrls", True, "The home pages link to pages without their .html.")
    elif generator and generator.has_clean_urls:
        draft.set("cleanUrls", True, f"{generator.name} links to pages without their .html.")


def add_default(draft: ConfigDraft, html: HtmlFiles) -> None:
    """`xDefault` names each page's own version, so a link to some other page does not count."""
    votes: Counter[str | None] = Counter()
    for built in html.files:
        links = {t.lower(): html.locate(built.resolve(href)) for t, href in built.tags.alternates}
        if X_DEFAULT in links:
            default = links.pop(X_DEFAULT)
            locale = default.locale if default and default in links.values() else None
            votes[locale and locale.code] += 1
    others = votes.pop(None, 0)
    if votes.total() > others and len(html.config.locales) > 1:
        reason = "The heads or the old sitemap give it as x-default."
        draft.set("xDefault", votes.most_common(1)[0][0], reason)


def _own_link(html: HtmlFiles, built: HtmlFile) -> str | None:
    urls = (built.resolve(href) for _, href in built.tags.alternates if not href.startswith("."))
    return next((url for url in urls if html.locate(url) is built), None)


def _most(conditions: Iterable[bool]) -> bool:
    votes = Counter(conditions)
    return votes[True] > votes[False]
