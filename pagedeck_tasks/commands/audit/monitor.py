"""Compares a deployment with the source and the calendar, which needs no build."""

from itertools import chain

from pagedeck_tasks.base.diagnostics import Diagnostic, InputError
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.commands.audit.age import check_age
from pagedeck_tasks.commands.audit.deployment import Deployment, by_locale
from pagedeck_tasks.commands.audit.drift import check_drift
from pagedeck_tasks.commands.audit.expected import Expected
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.site import Site


def monitor(site: Site, trees: list[Expected], deployment: Deployment, findings: Findings) -> None:
    """A tree that was not read in full is skipped: that is an error already."""
    for each in trees:
        if each.built.rows is None:
            problem = "no file was compared by its bytes"
            remedy = "That is expected in a scheduled job. After a build, audit in the same folder."
            findings.extend([Diagnostic(each.index_url, problem, remedy, Kind.NO_MANIFEST)])
    whole = [each for each in trees if deployment.is_complete(each.index_url)]
    if not whole:
        return
    codes = [code for each in whole for code in each.tree.codes]
    source = _source(site, codes, findings)
    dates = chain.from_iterable(deployment.dates[each.index_url].items() for each in whole)
    deployed = by_locale(site, dates, source or {})
    if source is not None:
        check_drift(site.config, source, deployed, findings)
    for section, days in site.config.gate.max_ages:
        check_age(site.config, deployed, section, days, findings)


def _source(site: Site, codes: list[str], findings: Findings) -> dict[str, set[str]] | None:
    """Return the paths that a build would list now, if the source is there."""
    try:
        listings = site.undated.listings
    except InputError as error:
        findings.add(Kind.NO_SOURCE, error.faults[0].place, detail=error.faults[0].problem)
        return None
    return {code: set(listings[code].paths.values()) for code in codes}
