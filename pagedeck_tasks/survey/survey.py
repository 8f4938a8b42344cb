"""A survey examines the pages and the published files once, and changes nothing but caches."""

from collections.abc import Callable, Sequence
from functools import cache
from heapq import nsmallest
from typing import TYPE_CHECKING, NamedTuple

from blake3 import blake3

from pagedeck_tasks.base.blobs import MissingBlob
from pagedeck_tasks.base.dates import has_passed
from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.base.store import Cache, StoredBlobs
from pagedeck_tasks.base.urls import stem
from pagedeck_tasks.base.workers import gc_disabled
from pagedeck_tasks.config.model import Shrink, Tree
from pagedeck_tasks.publish.ownership import intact_files, refuse_collisions
from pagedeck_tasks.publish.records import Job, LocaleRecord, PublishedFile, load_record
from pagedeck_tasks.publish.trees import index_dates
from pagedeck_tasks.site import Site

if TYPE_CHECKING:
    from pagedeck_tasks.build.build import Build
    from pagedeck_tasks.survey.planner import Planner

MEMORY_REMEDY = "Allow 400 MiB for each million rows of a table."
_PROBED = 8
_Records = dict[str, LocaleRecord | None]
_Files = dict[str, list[PublishedFile]]


class Survey(NamedTuple):
    jobs: dict[str, Job]
    files: dict[str, str]
    """A digest of each locale's published files, as they are on disk."""
    build: "Build | None" = None
    """The jobs' build, if the pages had to be read."""
    summary: str = ""
    refusal: Sequence[Diagnostic] = ()
    """The faults of the whole site. They fail every job, and no file may change."""


class _Signatures(NamedTuple):
    """While the inputs are the same and the files match these, the pages need not be read."""

    by_locale: dict[str, tuple[str, str, str, dict[str, str]]]
    """Each is a `Signature`, whose module a no-op does not import."""
    snapshot: str
    valid_until: str
    is_sound: bool
    history: str
    """The digest of the next history, which is stored beside this."""
    summary: str


_SIGNATURES = Cache("signatures", _Signatures)


def files_digest(recorded: Sequence[PublishedFile], intact: Sequence[PublishedFile]) -> str:
    digests = {each.name: "" for each in recorded} | {f.name: f.file.digest for f in intact}
    return blake3(repr(digests).encode()).hexdigest()


@gc_disabled()
def survey(
    site: Site, shrink: Shrink, redate: bool = False, prepare: Callable[[], None] | None = None
) -> Survey:
    """`prepare` may fetch an input first. If it fails, so does every job."""
    records = {code: load_record(site.store, code) for code in site.config.locales}
    files = intact_files(site.config, records)
    digests = {code: files_digest(r.files if r else (), files[code]) for code, r in records.items()}
    try:
        if prepare:
            prepare()
        try:
            found = _survey(site, records, files, shrink, redate, trusts_cache=True)
        except MissingBlob:
            found = _survey(site, records, files, shrink, redate, trusts_cache=False)
        return found._replace(files=digests)
    except InputError as error:
        faults = list(error.faults)
    except MemoryError:
        faults = [Diagnostic("the pages", "do not fit in memory", MEMORY_REMEDY)]
    jobs = {code: Job(code, record, faults=faults) for code, record in records.items()}
    return Survey(jobs, digests, refusal=faults)


def _survey(
    site: Site, records: _Records, files: _Files, shrink: Shrink, redate: bool, trusts_cache: bool
) -> Survey:
    @cache
    def planner() -> "Planner":
        from pagedeck_tasks.build.build import Build
        from pagedeck_tasks.survey.planner import Planner

        return Planner(site, Build(site.sources, site.stored, site.deployed, redate, trusts_cache))

    def sign() -> _Signatures:
        own, build = planner(), planner().build
        summary = own.last.summary(records) if site.deployed else ""
        # A loss against the deployment stays one until it is deployed, though the files are built.
        is_sound = not (any(build.faults.values()) or own.last.refusal({}, Shrink()))
        history = _stored_history(site) if own.save_history() else ""
        return _Signatures(
            dict(own.signatures), own.snapshot, build.valid_until, is_sound, history, summary
        )

    def is_current(last: _Signatures) -> bool:
        is_stored = not site.config.history or last.history == _stored_history(site) != ""
        return is_stored and not has_passed(last.valid_until)

    refuse_collisions(site.config)
    # Without the stored dates no index could be written, so a fault in them must show now.
    index_dates(site)
    known = site.store.memo(_SIGNATURES, lambda: [*site.fingerprint(), redate], sign, is_current)
    jobs = {}
    for code, record in records.items():
        routes, co_routed, settings, shards = known.by_locale[code]
        is_built = shards == {each.name: each.signature for each in files[code]}
        if not (known.is_sound and is_built and record and record.snapshot == known.snapshot):
            jobs = planner().jobs(records, files, shrink)
            break
        jobs[code] = Job(code, record, [routes, co_routed, settings], known.snapshot, files[code])
    if not planner.cache_info().currsize:
        return Survey(jobs, {}, summary=known.summary)
    return Survey(jobs, {}, planner().build, known.summary or planner().last.summary(records))


def own_pages(site: Site, tree: Tree) -> dict[str, str | None]:
    """Return the addresses of a few pages by which a host shows that it serves this site.

    A built page comes with its title. A home page counts only if there is no other, since a
    notice usually takes its place.
    """
    pages = []
    for locale in site.config.locales_of(tree):
        paths = site.undated.listings[locale.code].paths.values()
        pages += [(not stem(p), len(p), locale.url(p)) for p in nsmallest(_PROBED, paths, key=len)]
    pages = [page for page in pages if not page[0]] or pages
    built = {
        url: site.html.locate(url) if site.config.reads_html else None
        for *_, url in nsmallest(_PROBED, pages)
    }
    titles = {url: each.tags.title if each else None for url, each in built.items()}
    return {url.removeprefix(tree.base_url): title for url, title in titles.items()}


def _stored_history(site: Site) -> str:
    """Return a digest of the history that the index tasks would publish, if all of it is there."""
    from pagedeck_tasks.state.history import NEXT_HISTORY, blobs_of

    found = site.store.load(NEXT_HISTORY)
    is_whole = found and StoredBlobs(site.store).are_intact(blobs_of(found.histories))
    return blake3(repr(found).encode()).hexdigest() if is_whole else ""
