"""What is known of single generators is kept here, and goes into the config as lines."""

from typing import NamedTuple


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
