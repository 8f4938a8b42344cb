"""The addresses at which sitemaps are usually found."""

import re

USUAL_NAMES = ("sitemap.xml", "sitemap_index.xml", "sitemap-index.xml")

# Endings are listed because a base such as `/chart.js` only looks like a file.
_FILE = re.compile(
    r"(?:\.(?:xml|gz|txt|rss|atom|php|as[hp]x?|axd|jsp|cfm|cgi|html?)|/sitemap[^/]*"
    r"|/(?:sitemaps?|feed|rss|atom)/?)$",
    re.IGNORECASE,
)


def names_a_file(url: str) -> bool:
    """Distinguish the URL of one sitemap, such as `/sitemap.php` or `/feed/`, from a site's."""
    return "?" in url or bool(_FILE.search("/" + "".join(url.split("/", 3)[3:])))
