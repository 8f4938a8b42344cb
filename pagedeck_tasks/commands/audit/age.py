"""Finds the locales and sections whose newest deployed date is too old."""

from datetime import UTC, datetime, timedelta

from pagedeck_tasks.base.dates import AHEAD, moment_of
from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.paths import sections_of
from pagedeck_tasks.base.urls import readable
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.commands.audit.deployment import NO_LOCALE, ByLocale
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.protocol.kinds import Kind


def check_age(
    config: Config, deployed: ByLocale, section: str, days: float, findings: Findings
) -> None:
    """Check one section, or without one every locale and every declared section."""
    declared = config.sitemap.sections
    prefixes = {section: section.removesuffix("/")} if section.startswith("/") else declared
    now = datetime.now(UTC)
    newest: dict[str, tuple[datetime, str]] = {}
    for code, dates in deployed.items():
        if code == NO_LOCALE or config.locales[code].is_neutral:
            continue
        for date, name in zip(dates.values(), sections_of(dates, prefixes), strict=True):
            moment = moment_of(date)
            if moment is None or moment > now + AHEAD or (section and name != section):
                continue
            # A day without a time lasts until its end.
            dated = moment if "T" in date else moment + timedelta(days=1), date
            groups = [f"section {name}"] if name else []
            if not section:
                groups.append(f"locale {code}")
            for group in groups:
                newest[group] = max(dated, newest.get(group, dated))
    if section and not newest:
        problem = f"{readable(section)!r} in check.maxAgeDays has no deployed page with a date"
        findings.extend([Diagnostic(config.file, problem, kind=Kind.UNUSED_PATTERN)])
    for group, (moment, date) in sorted(newest.items()):
        if now - moment > timedelta(days=days):
            detail = f"its newest date is {date}, and the limit is {days:g} days"
            findings.add(Kind.NOT_UPDATED, readable(group), detail=detail)
