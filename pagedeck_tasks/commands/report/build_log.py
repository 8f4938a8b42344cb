"""Collects what the report shows of the build itself: files, omissions and findings."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nsmallest
from typing import Any, NamedTuple

from pagedeck_tasks.commands.report.tally import SAMPLES
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.model import Listings
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.publish.records import LocaleRecord, PublishedFile, RebuildLog


class LocaleFiles(NamedTuple):
    code: str
    folder: str
    files: list[PublishedFile]
    log: RebuildLog | None


class LeftOut(NamedTuple):
    reason: str
    number: int
    samples: list[str]


def files_of(config: Config, code: str, record: LocaleRecord | None) -> LocaleFiles:
    cap = config.sitemap.max_urls if config.sitemap else limits.FILE_URLS
    if record is None:
        return LocaleFiles(code, "", [], None)
    fullest = sorted(record.files, key=lambda f: -max(f.entries / cap, f.size / limits.FILE_BYTES))
    return LocaleFiles(code, record.folder, fullest, record.log)


def left_out(config: Config, listings: Listings) -> list[LeftOut]:
    urls = defaultdict(list)
    for code, listing in listings.items():
        for path, omission in listing.omissions.items():
            urls[str(omission)].append(config.locales[code].url(path))
    found = (LeftOut(reason, len(each), nsmallest(SAMPLES, each)) for reason, each in urls.items())
    return sorted(found, key=lambda each: -each.number)


def by_kind(verdict: dict[str, Any]) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    """Yield the number of findings of each kind and severity, with the first few."""
    for kind, number in verdict["counts"].items():
        own = [each for each in verdict["findings"] if each["kind"] == kind]
        first = [each for each in own if each["severity"] == own[0]["severity"]]
        lesser = [each for each in own if each["severity"] != own[0]["severity"]]
        yield number - len(lesser), first[:SAMPLES]
        if lesser:
            yield len(lesser), lesser[:SAMPLES]
