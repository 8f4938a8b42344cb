"""Renders `report.html`. Its lists are all cut, so a million URLs make a page of the same size."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from pagedeck_tasks.base.dates import present
from pagedeck_tasks.base.text import count
from pagedeck_tasks.base.urls import readable
from pagedeck_tasks.check.findings import latest_verdict
from pagedeck_tasks.commands.diff.output import LATEST_DIFF
from pagedeck_tasks.commands.report.build_log import by_kind, files_of
from pagedeck_tasks.commands.report.tally import DEEP, SAMPLES, Tally
from pagedeck_tasks.commands.search_console.exports import Status
from pagedeck_tasks.config.model import file_in
from pagedeck_tasks.protocol import limits
from pagedeck_tasks.publish.records import load_record
from pagedeck_tasks.site import Site

_FILES = 32
_DEEPEST_BAR = 10


def render_page(site: Site, tally: Tally, **facts: Any) -> str:
    config, store = site.config, site.store
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=count,
        grouped="{:,}".format,
        size=_size,
        readable=lambda text: readable(str(text)),
        with_code=_with_code,
    )
    environment.globals.update(samples=SAMPLES, limits=limits, Status=Status)
    names = ["check", *(f"audit@{tree.host}" for tree in config.trees)]
    return environment.get_template("report.html").render(
        config=config,
        now=present(),
        tally=tally,
        bars=_depth_bars(tally),
        locales=[files_of(config, code, load_record(store, code)) for code in config.locales],
        verdicts={name: found for name in names if (found := latest_verdict(store, name))},
        diff=store.load(LATEST_DIFF),
        by_kind=by_kind,
        most_files=_FILES,
        file_in=file_in,
        **facts,
    )


def _depth_bars(tally: Tally) -> list[tuple[str, int, str]]:
    """Return the label, the number of pages and the style of each bar."""
    if not tally.depths:
        return []
    bars = [
        (count(depth, "click") if depth else "Home", tally.depths[depth], "near" * (depth > DEEP))
        for depth in range(min(max(tally.depths) + 1, _DEEPEST_BAR))
    ]
    if deeper := sum(n for depth, n in tally.depths.items() if depth >= _DEEPEST_BAR):
        bars.append((f"{_DEEPEST_BAR} or more", deeper, "near"))
    if tally.orphans.number:
        bars.append(("Not reached", tally.orphans.number, "bad"))
    return bars


def _with_code(text: str) -> Markup:
    """Show the `quoted` words of a message as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _size(number: int) -> str:
    unit, name = (limits.MIB, "MiB") if number >= limits.MIB else (1024, "KiB")
    return f"{number / unit:,.1f} {name}"
