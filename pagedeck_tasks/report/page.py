"""The report as one HTML file that needs nothing else."""

from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from pagedeck_tasks import limits
from pagedeck_tasks.dates import spell_time
from pagedeck_tasks.faults import Fault, Refusal, count, refusing, total
from pagedeck_tasks.pages.listing import faults_of, list_pages
from pagedeck_tasks.pages.model import Listing
from pagedeck_tasks.project import Project
from pagedeck_tasks.publish.records import load_record
from pagedeck_tasks.report import gather
from pagedeck_tasks.store.atomic import write_file
from pagedeck_tasks.store.state import FOLDER
from pagedeck_tasks.verify.latest import latest_verdict

FILE = f"{FOLDER}/report.html"


def write_report(project: Project) -> str:
    config, state = project.config, project.state
    listings, faults = _listings(project)
    names = ["check", *(f"audit@{tree.host}" for tree in config.trees)]
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=count, grouped="{:,}".format, size=_size)
    page = environment.get_template("report.html").render(
        config=config,
        limits=limits,
        now=spell_time(datetime.now(UTC)),
        faults=faults,
        fault_count=total(faults),
        coverage=gather.coverage(config, listings),
        locales=[
            gather.files_of(config, code, load_record(state, code)) for code in config.locales
        ],
        left_out=gather.left_out(config, listings),
        verdicts={name: latest_verdict(state, name) for name in names},
        by_kind=gather.by_kind,
        samples=gather.SAMPLES,
    )
    with refusing("written", FILE):
        write_file(config.at(FILE), page.encode(errors="replace"))
    return FILE


def _listings(project: Project) -> tuple[dict[str, Listing], list[Fault]]:
    """A report is most wanted when something is wrong, so faults go in it instead of ending it."""
    try:
        listings = list_pages(project.config, project.routes())
    except Refusal as refusal:
        return {}, refusal.faults
    return listings, faults_of(listings)


def _size(number: int) -> str:
    unit, name = (limits.MIB, "MiB") if number >= limits.MIB else (1024, "KiB")
    return f"{number / unit:,.1f} {name}"
