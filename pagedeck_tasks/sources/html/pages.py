"""The HTML files of each locale become its pages."""

import json
from datetime import datetime

from pagedeck_tasks.base.dates import normalize_date
from pagedeck_tasks.base.faults import BadValue, Fault, count, shown
from pagedeck_tasks.base.urls import normalize_url, split_url
from pagedeck_tasks.config.model import Locale
from pagedeck_tasks.model.media import images_of, videos_of
from pagedeck_tasks.model.pages import Extras, Given, Omission, Omit, Pages
from pagedeck_tasks.model.rules import Exclusions
from pagedeck_tasks.sources.html.pairing import translation_keys
from pagedeck_tasks.sources.html.site import HtmlFile, HtmlSite


def pages_of(site: HtmlSite, now: datetime, declared: bool) -> dict[str, Pages]:
    files: dict[str, list[HtmlFile]] = {code: [] for code in site.config.locales}
    for built in site.files:
        if built.locale:
            files[built.locale.code].append(built)
    pages = {built: code for code, each in files.items() for built in each if not built.omit}
    keys = translation_keys(site, pages)
    return {
        code: _pages(site, locale, files[code], keys, now if declared else None)
        for code, locale in site.config.locales.items()
    }


def _pages(
    site: HtmlSite,
    locale: Locale,
    files: list[HtmlFile],
    keys: dict[HtmlFile, str],
    now: datetime | None,
) -> Pages:
    # Where two files claim one path, the one that is a page comes last and wins.
    ordered = sorted(files, key=lambda built: not built.omit)
    given = Given([built.path for built in ordered], [built.file for built in ordered])
    pages = Pages({}, [given], faults=_leading_away(site, locale, files))
    for path, built in dict(zip(given.paths, ordered, strict=True)).items():
        pages.paths[keys.get(built) or f"!{built.file}"] = path
        if built.omit:
            pages.omissions[path] = Omission(built.omit)
            continue
        if built.tags.noindex_from:
            pages.valid_until = min(pages.valid_until or "9", built.tags.noindex_from)
        if built.tags.digest:
            pages.digests[path] = built.tags.digest
        if now and (date := built.tags.modified.strip()):
            try:
                if lastmod := normalize_date(date, now):
                    pages.extras[path] = Extras(lastmod)
            except BadValue as bad:
                problem, remedy = bad.args
                objection = f"date {shown(date)} {problem}", remedy
                pages.omissions[path] = Omission(Omit.MISDATED, objection=objection)
        if built.tags.media:
            _add_media(site, pages, built)
    return pages


def _add_media(site: HtmlSite, pages: Pages, built: HtmlFile) -> None:
    def report(flaw: str) -> None:
        pages.flaws.append((built.path, flaw))

    def is_page(url: str) -> bool:
        return site.locate(normalize_url(url)) is built

    images, videos, published, title = json.loads(built.tags.media)
    extras = Extras(
        pages.extras.get(built.path, Extras()).lastmod,
        images_of(images, built.base, report),
        videos_of(videos, built.base, is_page, report),
        published,
        title,
    )
    if any(extras):
        pages.extras[built.path] = extras


def _leading_away(site: HtmlSite, locale: Locale, files: list[HtmlFile]) -> list[Fault]:
    """Fail a locale whose canonicals are wrong, since what is left of it would be no sitemap."""
    if not any(built.omit is Omit.COPY for built in files):
        return []
    omits = Exclusions(site.config).omits
    wanted = [
        each
        for each in files
        if each.omit in (None, Omit.COPY) and not omits(locale.code, each.path)
    ]
    copies = [built for built in wanted if built.omit]
    lost = [
        built
        for built in copies
        if not site.locate((built.resolve(built.tags.canonical) or "").partition("?")[0])
    ]
    if not copies or len(lost) <= len(wanted) - len(copies) > 0:
        return []
    first, share = (lost or copies)[0], "every page" if copies == wanted else "most pages"
    canonical = first.resolve(first.tags.canonical) or ""
    origin, _ = split_url(canonical) or ("", "")
    if site.locate(canonical):
        remedy = "They are all copies of other pages: mend the canonicals, or drop the locale."
    elif locale.prefix and site.locate(canonical.replace(first.tree.base_url, locale.base_url, 1)):
        remedy = (
            f"The canonicals lack the locale's `prefix`, {locale.prefix}: "
            f"build that locale with {locale.url('/')} as its base URL."
        )
    elif origin == first.tree.origin:
        remedy = "Likely `build.base` or the locale's `prefix` is not what the site was built for."
    else:
        remedy = (
            f"Likely the site was built for {origin}: set `build.origin` (or a `domain`) "
            "and `build.base` to match, or build it for this address."
        )
    problem = (
        f"canonicals lead away from {share} of {locale.code} "
        f"({count(len(lost or copies), 'file')}); "
        f"this one is at {first.url} and names {canonical}"
    )
    return [Fault(first.file, problem, f"{remedy} Real copies can go in `exclude`.")]
