"""Guesses the settings that depend on a site's generator, and on how it spells URLs."""

from collections import Counter
from typing import NamedTuple

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.commands.init.draft import ConfigDraft
from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles, links_without_ending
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
    by_links = {built.name: url for built in silent if (url := _own_link(html, built))}
    by_old = {built.name: url for url in old if (built := html.locate(url)) and built in silent}
    for urls, source in ((by_links, "The heads' links"), (by_old, "The old sitemap's URLs")):
        is_clean, slash = _spelling_of(urls)
        if slash and "trailingSlash" not in draft.build:
            draft.set("trailingSlash", slash, f"{source} are spelled so.")
        if is_clean and "cleanUrls" not in draft.build:
            draft.set("cleanUrls", True, f"{source} have no .html.")
    if "cleanUrls" in draft.build or not any(built.path.endswith(".html") for built in silent):
        return
    if links_without_ending(html):
        draft.set("cleanUrls", True, "The home pages link to pages without their .html.")
    elif generator and generator.has_clean_urls:
        draft.set("cleanUrls", True, f"{generator.name} links to pages without their .html.")


def add_default(draft: ConfigDraft, html: HtmlFiles, old: Entries) -> None:
    """`xDefault` names each page's own version, so a link to some other page does not count."""
    in_heads = [
        {tag.lower(): built.resolve(href) or "" for tag, href in built.tags.alternates}
        for built in html.files
    ]
    in_old = [entry.links_by_tag for entry in old.values()]
    for sets, source in ((in_heads, "The heads give"), (in_old, "The old sitemap gives")):
        defaults = [
            (html.locate(links.pop(X_DEFAULT)), links) for links in sets if X_DEFAULT in links
        ]
        votes = Counter(
            built.locale.code
            for built, links in defaults
            if built and built.locale and built in map(html.locate, links.values())
        )
        if votes.total() * 2 > len(defaults) and len(html.config.locales) > 1:
            draft.set("xDefault", votes.most_common(1)[0][0], f"{source} it as x-default.")
            return


def _own_link(html: HtmlFiles, built: HtmlFile) -> str | None:
    urls = (built.resolve(href) for _, href in built.tags.alternates if not href.startswith("."))
    return next((url for url in urls if html.locate(url) is built), None)


def _spelling_of(urls: dict[str, str]) -> tuple[bool | None, str | None]:
    """Return the `cleanUrls` and `trailingSlash` that give these files these URLs."""
    plain = [
        url
        for name, url in urls.items()
        if name.endswith(".html") and not name.endswith("index.html")
    ]
    is_clean = (
        Counter(not url.endswith(".html") for url in plain).most_common(1)[0][0] if plain else None
    )
    folders = [url for name, url in urls.items() if name.endswith("/index.html")]
    if is_clean and sum(url.endswith("/") for url in plain) * 2 > len(plain):
        return True, "always"
    is_bare = sum(not url.endswith(("/", ".html")) for url in folders) * 2 > len(folders)
    return is_clean, "never" if is_bare else None
