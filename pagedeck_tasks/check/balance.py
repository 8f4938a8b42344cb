"""A checksum that shows whether every link between the sitemaps is returned.

A set of links has a weight, which is its digest. The first of its pages adds that weight once for
each other page, and each of those subtracts it. So if no URL is repeated, the sum over all files
is 0 only if every page of every set is listed with that same set.
"""

from collections.abc import Iterable

from blake3 import blake3


def shares_of(urls: Iterable[str]) -> dict[str, int]:
    """Map each URL of a set of links to what its entry adds to the checksum."""
    members = sorted(set(urls))
    weight = int.from_bytes(blake3("\n".join(members).encode()).digest(16))
    shares = dict.fromkeys(members, -weight)
    if members:
        shares[members[0]] = weight * (len(members) - 1)
    return shares
