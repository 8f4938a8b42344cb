"""What is known of single generators and hosts is kept here, and goes into the config as lines."""

import os
import re
from typing import NamedTuple

from pagedeck_tasks.base.files import read_file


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

_HOST_FILES = {
    "netlify.toml": "netlify",
    "vercel.json": "vercel",
    **dict.fromkeys(
        ["wrangler.toml", "wrangler.json", "wrangler.jsonc", "_routes.json"], "cloudflare"
    ),
}


def generator_of(home: bytes) -> Generator | None:
    return next((each for each in GENERATORS if each.sign in home), None)


def hosting_of(folder: str) -> tuple[str, str] | None:
    """Return the host that the project's files show, and the sentence that says how."""
    places = dict.fromkeys([folder, os.path.dirname(folder), ""])
    files = {
        os.path.join(place, name): host for place in places for name, host in _HOST_FILES.items()
    }
    found = {host: file for file, host in files.items() if os.path.isfile(file)}
    if len(found) == 1:
        ((host, file),) = found.items()
        return host, f"There is a {file}."
    redirects, headers = (
        read_file(os.path.join(folder, n)) or b"" for n in ("_redirects", "_headers")
    )
    if re.search(rb"(?m)^[^#\n]*\s(?:\d{3}!|404|(?:Country|Language|Role)=\S+)\s*$", redirects):
        return "netlify", "_redirects has a line that only Netlify reads."
    if re.search(rb"(?m)\.(?:pages|workers)\.dev/|^\s+! ", headers):
        return "cloudflare", "_headers has a line that only Cloudflare reads."
    return None
