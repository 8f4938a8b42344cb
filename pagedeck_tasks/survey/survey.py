"""A survey examines the pages and the published files once, and changes nothing but caches."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.dates import has_passed
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError, SiteError
from pagedeck_tasks.base.files import is_unchanged
from pagedeck_tasks.base.store import Cache
from pagedeck_tasks.base.workers import gc_disabled, in_threads
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.plan.blobs import MissingBlob
from pagedeck_tasks.plan.signature import Signature
from pagedeck_tasks.publish.job import Job
from pagedeck_tasks.publish.ownership import intact, refuse_collisions
from pagedeck_tasks.publish.records import LocaleRecord, PublishedFile, load_record
from pagedeck_tasks.site import Site

if TYPE_CHECKING:
    from pagedeck_tasks.plan.snapshot import Snapshot
    from pagedeck_tasks.survey.planner import Planner

MEMORY_REMEDY = (
    "Allow 400 MiB for each million rows of a table. With a fault, built pages, news, a history or "
    'lastmod = "content", allow 2 GiB for each million pages.'
)

_Records = dict[str, LocaleRecord | None]
_Files = dict[str, list[PublishedFile]]


class Survey(NamedTuple):
    jobs: dict[str, Job]
    files: dict[str, str]
    """A digest of each locale's published files, as they are on disk."""
    snapshot: "Snapshot | None" = None
    """The jobs' snapshot, if the pages had to be read."""
    error: InputError | None = None
    """A fault of the whole source, which fails every job."""


class _Signatures(NamedTuple):
    """While the inputs are the same and the files match these, the pages need not be read."""

    by_locale: dict[str, Signature]
    snapshot: str
    valid_until: str
    is_sound: bool
    history: str = ""
    """The basis of the next history, which is stored beside this."""


_SIGNATURES = Cache("signatures", _Signatures)


def files_digest(recorded: Sequence[PublishedFile], intact: Sequence[PublishedFile]) -> str:
    digests = {each.name: "" for each in recorded} | {f.name: f.file.digest for f in intact}
    return blake3(repr(digests).encode()).hexdigest()


@gc_disabled()
def survey(
    site: Site, shrink: Collection[str], prepare: Callable[[], None] | None = None
) -> Survey:
    """`prepare` may fetch an input first. If it fails, so does every job."""
    records = {code: load_record(site.store, code) for code in site.config.locales}
    files = _intact_files(site.config, records)
    digests = {code: files_digest(r.files if r else (), files[code]) for code, r in records.items()}
    try:
        if prepare:
            prepare()
        try:
            jobs, snapshot = _jobs(site, records, files, shrink)
        except MissingBlob:
            site = replace(site, reuses_parts=False)
            jobs, snapshot = _jobs(site, records, files, shrink)
        return Survey(jobs, digests, snapshot)
    except InputError as error:
        failure = error.with_traceback(None)
    except MemoryError:
        remedy = MEMORY_REMEDY
        failure = InputError(Diagnostic("the pages", "do not fit in memory", remedy))
    jobs = {code: Job(code, record, faults=failure.faults) for code, record in records.items()}
    return Survey(jobs, digests, error=failure)


def _jobs(
    site: Site, records: _Records, files: _Files, shrink: Collection[str]
) -> "tuple[dict[str, Job], Snapshot | None]":
    @cache
    def planner() -> "Planner":
        from pagedeck_tasks.survey.planner import Planner

        return Planner(site)

    def sign() -> _Signatures:
        is_sound = not site.faults and not site.plan.is_empty
        signatures, snapshot = planner().signatures, planner().snapshot
        found = _Signatures(signatures, snapshot, site.valid_until, is_sound)
        return _with_history(site, found) if site.config.history else found

    def is_current(last: _Signatures) -> bool:
        planned = site.history.next() if last.history else None
        return not has_passed(last.valid_until) and last.history == (
            planned.basis if planned else ""
        )

    refuse_collisions(site.config)
    try:
        site.index_dates()
    except InputError as error:
        # Without the stored dates, not even an index can be written.
        raise SiteError(*error.faults) from None
    known = site.store.memo(_SIGNATURES, site.fingerprint, sign, is_current)
    jobs = {}
    for code, record in records.items():
        routes, co_routed, settings, shards = known.by_locale[code]
        is_built = shards == {each.name: each.signature for each in files[code]}
        if not (known.is_sound and is_built and record and record.snapshot == known.snapshot):
            return planner().jobs(records, files, shrink), site.plan.snapshot
        jobs[code] = Job(code, record, [routes, co_routed, settings], known.snapshot, files[code])
    return jobs, None


def _with_history(site: Site, signatures: _Signatures) -> _Signatures:
    from pagedeck_tasks.inventory.histories import blank_pages
    from pagedeck_tasks.sources.history.source import expiry_of

    basis = blake3(" ".join([*site.fingerprint(), site.revision.now]).encode()).hexdigest()
    site.history.save_next(site.revision, basis)
    # The clock of a reproducible build stands still.
    expiry = "" if os.environ.get("SOURCE_DATE_EPOCH") else expiry_of(site.revision.now)
    return signatures._replace(
        valid_until=min(filter(None, [signatures.valid_until, expiry]), default=""),
        is_sound=signatures.is_sound and not any(blank_pages(site, ())),
        history=basis,
    )


def _intact_files(config: Config, records: _Records) -> _Files:
    found: _Files = {code: [] for code in records}
    unverified = []
    for code, record in records.items():
        locale = config.locales[code]
        if record:
            for each in record.files_for(locale):
                if is_unchanged(config.at(locale.folder, each.name), each.file):
                    found[code].append(each)
                else:
                    unverified.append((locale, each))

    hashed = in_threads(
        "Verifying sitemaps", lambda each: intact(config, each[0].folder, each[1]), unverified
    )
    for (locale, _), verified in zip(unverified, hashed, strict=True):
        found[locale.code] += [verified] if verified else []
    return {code: sorted(files) for code, files in found.items()}
