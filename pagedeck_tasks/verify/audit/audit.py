"""One host's robots.txt, index and children, set against what was built if that is known."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import IO, Any

from pagedeck_tasks import limits
from pagedeck_tasks.faults import count
from pagedeck_tasks.urls import spell_url
from pagedeck_tasks.verify.audit.budget import Budget
from pagedeck_tasks.verify.audit.client import Answer, Client
from pagedeck_tasks.verify.audit.expected import Expected, compare_urls
from pagedeck_tasks.verify.audit.options import Options
from pagedeck_tasks.verify.audit.sample import sample_pages
from pagedeck_tasks.verify.entries import Entries, Host
from pagedeck_tasks.verify.files import Inspection, Opener, Shelf
from pagedeck_tasks.verify.findings import Findings, Kind, Verdict
from pagedeck_tasks.verify.reader import GZIP_ERRORS, Unreadable, unpacked
from pagedeck_tasks.verify.robots import READ_BYTES, read_robots


def audit(options: Options, expected: Expected | None) -> Verdict:
    findings, budget = Findings(), Budget(options.max_requests, options.max_seconds)
    entries = Entries(findings)
    with closing(Client(options, budget)) as client:

        def open_all(urls: list[str]) -> Iterator[Opener]:
            answers = client.get_all(urls, limits.FILE_BYTES, follow=True)
            return (partial(_body, answer, findings) for answer in answers)

        robots = _robots(client, options.origin, findings)
        allows, named = read_robots(robots or b"")
        named = [spell_url(url) or url for url in named]
        one_file = not expected and options.url.partition("?")[0].endswith((".xml", ".gz"))
        starts = [options.url] if one_file else _starts(options, expected, named)
        if robots is not None and not one_file:
            _mention_differences(f"{options.origin}/robots.txt", named, starts, findings)
        shelf = Shelf(options.origin, open_all, str)
        rows = expected.rows if expected else None
        inspection = Inspection(findings, entries, Host(options.origin, allows), shelf, rows)
        inspection.read(starts)
        for url in inspection.readings:
            if url.startswith(f"{options.origin}/") and not allows(url):
                findings.add(Kind.BLOCKED, url, detail="so no crawler reads it")
        # A file that was picked by hand may be one of several, which list what it links to.
        entries.judge_links([options.origin] if inspection.complete and not one_file else [])
        if expected:
            compare_urls(expected, inspection, entries.listed, findings)
        pages = sample_pages(client, options, entries.listed, findings)
        return _verdict(options, budget, inspection, pages, findings)


def _robots(client: Client, origin: str, findings: Findings) -> bytes | None:
    """None if there is no knowing what it says."""
    for answer in client.get_all([f"{origin}/robots.txt"], READ_BYTES, follow=True):
        # A crawler takes a refusal for "no rules", and a server in trouble for "keep out".
        if 400 <= answer.status < 500 and answer.status != 429:
            return b""
        try:
            with _body(answer, None) as body:
                return unpacked(body)[-1].read(READ_BYTES)
        except Unreadable as problem:
            findings.add(Kind.UNREADABLE, answer.url, detail=problem.args[1])
        except GZIP_ERRORS as error:
            findings.add(Kind.UNREADABLE, answer.url, detail=f"gzip: {error}")
    return None


def _starts(options: Options, expected: Expected | None, named: list[str]) -> list[str]:
    """Where to begin: our index, else what robots.txt names, else the usual address."""
    if expected:
        return [expected.index_url]
    folder = options.url.rstrip("/")
    return [url for url in named if url.startswith(f"{folder}/")] or [f"{folder}/sitemap.xml"]


def _mention_differences(
    file: str, named: list[str], starts: list[str], findings: Findings
) -> None:
    if starts[0] not in named:
        findings.add(Kind.NOT_IN_ROBOTS, file, detail=starts[0])
    for url in named:
        if url not in starts:
            findings.add(Kind.OTHER_SITEMAP, file, detail=f"{url} was not read")


@contextmanager
def _body(answer: Answer, findings: Findings | None) -> Iterator[IO[bytes]]:
    """A file's bytes. If it took a detour to get them, that goes to `findings`."""
    with answer.body:
        if answer.redirected_to and answer.status != 200:
            raise Unreadable(Kind.REDIRECT, f"to {answer.redirected_to}, which was not read")
        if answer.status in (404, 410):
            raise Unreadable(Kind.MISSING, answer.problem)
        if answer.problem:
            cut = answer.status == 200 and answer.trouble != "timed out"
            raise Unreadable(Kind.CUT_SHORT if cut else Kind.UNREADABLE, answer.problem)
        if findings and answer.redirected_to:
            findings.add(Kind.REDIRECT, answer.url, detail=f"to {answer.redirected_to}")
        if findings and answer.retried:
            findings.add(Kind.RETRIED, answer.url, detail=answer.retried)
        yield answer.body


def _verdict(
    options: Options, budget: Budget, read: Inspection, pages: dict[str, Any], findings: Findings
) -> Verdict:
    files = read.sitemaps
    whole = sum(each.complete for each in files)
    if budget.stop_reason:
        findings.add(Kind.BUDGET, options.url, detail=f"of {budget.stop_reason}{budget.held_by}")
    capped = any(each.status == Kind.OVER_CAP.label for each in files)
    partial = bool(budget.stop_reason) or not read.complete
    urls = count(sum(each.unique for each in files), "URL")
    subject = (
        f"{'PARTIAL' if partial else 'Complete'} audit of {options.url} ({urls}, {whole:,} of "
        f"{count(len(files), 'sitemap')} read in full, {count(pages['fetched'], 'page')} fetched)"
    )
    facts = {
        "url": options.url,
        "partial": partial,
        "truncated": bool(budget.stop_reason) or capped,
        "stopReason": budget.stop_reason or ("size" if capped else None),
        "budget": {
            "maxRequests": budget.requests,
            "requests": budget.used,
            "maxSeconds": budget.seconds,
            "seconds": round(budget.elapsed, 3),
        },
        "children": [
            {key: value for key, value in vars(each).items() if key != "is_index"} for each in files
        ],
        "pages": pages,
    }
    return findings.verdict(subject, facts)
