"""Whether two tools wrote the same URLs, images and alternates, in whatever files and order."""

from hashlib import blake2b

from lxml import etree


def summary(folder, links=True):
    """The number of entries under a folder's index, and a digest of them that ignores order."""
    entries = total = 0
    for file in folder.glob("sitemap*.xml"):
        for _, url in etree.iterparse(file, tag="{*}url"):
            pairs = sorted((a.get("hreflang"), a.get("href")) for a in url.iter("{*}link"))
            entry = repr(([loc.text for loc in url.iter("{*}loc")], pairs if links else None))
            total += int.from_bytes(blake2b(entry.encode()).digest())
            entries += 1
            url.clear()
    return entries, total
