"""From judged files to each locale's pages."""

from datetime import datetime

from pagedeck_tasks.config.model import Locale
from pagedeck_tasks.dates import spell_date
from pagedeck_tasks.faults import BadValue, Fault, count, shown
from pagedeck_tasks.pages.model import Routes
from pagedeck_tasks.sources.html.judge import COPY, Built, BuiltSite
from pagedeck_tasks.sources.html.pairing import translation_keys
from pagedeck_tasks.urls import split_url

# What Go's templates print for a page that has no date.
_NO_DATE = "0001-01-01"


def routes_of(site: BuiltSite, now: datetime, declared: bool) -> dict[str, Routes]:
    files: dict[str, list[Built]] = {code: [] for code in site.config.locales}
    for built in site.files:
        if built.locale:
            files[built.locale.code].append(built)
    pages = {built: code for code, each in files.items() for built in each if not built.reason}
    keys = translation_keys(site, pages)
    return {
        code: _routes(site, locale, files[code], keys, now if declared else None)
        for code, locale in site.config.locales.items()
    }


def _routes(
    site: BuiltSite,
    locale: Locale,
    files: list[Built],
    keys: dict[Built, str],
    now: datetime | None,
) -> Routes:
    by_path = {built.path: built for built in files if built.reason}
    by_path |= {built.path: built for built in files if not built.reason}

    routes = Routes({}, lambda path: by_path[path].file, site.finder(locale))
    routes.faults += _all_lead_away(site, locale, files)
    for path, built in by_path.items():
        routes.paths[keys.get(built) or f"!{built.file}"] = path
        if built.reason:
            routes.hidden[path] = built.reason
            continue
        if built.facts.digest:
            routes.digests[path] = built.facts.digest
        if now and (date := built.facts.modified.strip()) and not date.startswith(_NO_DATE):
            try:
                routes.dates[path] = spell_date(date, now)
            except BadValue as bad:
                problem, remedy = bad.args
                routes.misdated[path] = Fault(built.file, f"date {shown(date)} {problem}", remedy)
    return routes


def _all_lead_away(site: BuiltSite, locale: Locale, files: list[Built]) -> list[Fault]:
    copies = [built for built in files if built.reason == COPY]
    if not copies or any(not built.reason for built in files):
        return []
    first = copies[0]
    canonical = first.resolve(first.facts.canonical) or ""
    origin, _ = split_url(canonical) or ("", "")
    if site.locate(canonical):
        remedy = "They are all copies of other pages: mend the canonicals, or drop the locale."
    elif f"{first.tree.url}/".startswith(f"{origin}/"):
        remedy = "Likely `build.base` or the locale's `prefix` is not what the site was built for."
    else:
        remedy = (
            f"Likely the site was built for {origin}: set `build.origin` (or a `domain`) "
            "and `build.base` to match, or build it for this address."
        )
    problem = (
        f"canonicals lead away from every page of {locale.code} ({count(len(copies), 'file')}); "
        f"this one is at {first.url} and names {canonical}"
    )
    return [Fault(first.file, problem, remedy)]
