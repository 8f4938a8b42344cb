"""Describes each host in one record. Other code reads the record, and never the host's name."""

import re
from typing import Literal, NamedTuple

from pagedeck_tasks.base.urls import in_lower_case
from pagedeck_tasks.protocol import limits

Format = Literal[
    "netlify-redirects", "cloudflare-redirects", "headers", "netlify", "wrangler", "vercel", "code"
]
"""`sources.hosts` has a reader for each."""

SERVICE_PATHS = ("cdn-cgi/", ".netlify/", "_vercel/", "_next/image", "_ipx/", "_gatsby/")
"""Hosts answer these paths themselves, as with images that they resize on request."""


class Spelling(NamedTuple):
    """A host redirects a file's other addresses to this spelling. None means no preference."""

    clean: bool = False
    file_slash: bool | None = None
    folder_slash: bool | None = None
    dot_means_file: bool = False
    """A last segment with a dot, as in `/v1.2`, gets no slash."""
    needs_file_name: bool = False
    """Not even a folder's index is served without its name."""
    lower_case: bool = False

    def of(self, path: str, file: str) -> str:
        """Return the path at which the host serves an HTML file without a redirect."""
        if self.needs_file_name:
            return file
        if self.lower_case:
            path = in_lower_case(path)
        if self.clean:
            path = re.sub(r"(?<=/)index\.html$|\.html$", "", path)
        is_index = file.endswith(("/index.html", "/index.htm"))
        slash = self.folder_slash if is_index else self.file_slash
        if slash is None or path.endswith((".html", ".htm")):
            return path
        bare = path.rstrip("/")
        if self.dot_means_file and re.search(r"[^/]\.\w+$", bare, re.ASCII):
            return bare
        return f"{bare}/" if slash else bare or "/"


class Host(NamedTuple):
    title: str
    rule_files: dict[str, Format]
    """In the order in which they are read. A name that starts with `_` is among the site's files,
    and any other may also be in a folder above them."""
    spelling: Spelling = Spelling()
    """The default, which a rule file may change."""
    file_bytes: int = limits.FILE_BYTES
    """The largest sitemap that both the protocol and the host allow."""
    ignores_slash: bool = True
    """Whether a rule in `_redirects` or `_headers` matches with and without a trailing slash."""
    removes_headers: bool = True
    """Whether `! Name` in `_headers` removes a header."""
    redirects_missing_files: bool = False
    """Whether a redirect that is not forced applies where there is no file."""
    signs: tuple[tuple[str, bytes], ...] = ()
    """Files of a site, each with a pattern that no other host reads there. `init` uses them."""


HOSTS: dict[str | None, Host] = {
    None: Host("The host", {"_redirects": "netlify-redirects", "_headers": "headers"}),
    "netlify": Host(
        "Netlify",
        {"_redirects": "netlify-redirects", "_headers": "headers", "netlify.toml": "netlify"},
        Spelling(clean=False, file_slash=False, folder_slash=True, lower_case=True),
        removes_headers=False,
        redirects_missing_files=True,
        signs=(("_redirects", rb"^[^#\n]*\s(?:\d{3}!|404|(?:Country|Language|Role)=\S+)\s*$"),),
    ),
    "cloudflare": Host(
        "Cloudflare",
        {
            # Wrangler prefers these in the opposite order, and the last that is read wins.
            "wrangler.toml": "wrangler",
            "wrangler.jsonc": "wrangler",
            "wrangler.json": "wrangler",
            "_redirects": "cloudflare-redirects",
            "_headers": "headers",
        },
        Spelling(clean=True, file_slash=False, folder_slash=True),
        file_bytes=25 * limits.MIB,
        ignores_slash=False,
        signs=(("_headers", rb"\.(?:pages|workers)\.dev/|^\s+! "), ("_routes.json", rb".")),
    ),
    "vercel": Host(
        "Vercel", {"vercel.toml": "vercel", "vercel.json": "vercel", "vercel.ts": "code"}
    ),
}
"""By the value of `build.hosting`."""
