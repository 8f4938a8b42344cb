"""Formats a difference as text, Markdown or JSON."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple, TextIO

from pagedeck_tasks.base.dates import present
from pagedeck_tasks.base.diagnostics import Diagnostic, few, printable
from pagedeck_tasks.base.store import Record, Store
from pagedeck_tasks.base.urls import readable
from pagedeck_tasks.state.delta import Delta, changed_links

KINDS = ("added", "removed", "moved", "redated", "relinked", "media")

_SHOWN = 10


class Removal(NamedTuple):
    why: str
    redirect: str | None


class Summary(NamedTuple):
    """The first few changes of the latest diff, for the report."""

    ok: bool
    summary: str
    against: str
    at: str
    faults: list[str]
    samples: dict[str, tuple[int, list[tuple[str, str]]]]


LATEST_DIFF = Record("diff", Summary)
LATEST_REMOVED = Record("diff-removed", list[str])
"""The URLs that the latest diff found removed or moved."""


class Outcome:
    def __init__(
        self,
        difference: Delta | None,
        faults: list[Diagnostic],
        locale_of: Callable[[str, str], str],
        absence: Callable[[str], Removal] | None = None,
    ) -> None:
        """There is no difference if a file was not read in full.

        `locale_of` takes a URL and the locale that its sitemap shows. `absence` says why a URL is
        not listed, if the site is available.
        """
        self.faults = faults
        self._locale_of, self._absence = locale_of, absence
        self._urls = difference.urls() if difference else {}
        self._old, self._new = (difference.old, difference.new) if difference else ({}, {})
        self._moved = difference.moved if difference else {}

    def items(self, kind: str) -> Iterator[dict[str, Any]]:
        old, new = self._old, self._new
        for url in self._urls.get(kind, ()):
            if kind == "moved":
                yield {"from": url, "to": self._moved[url]}
            elif kind == "redated":
                yield {"url": url, "old": old[url].lastmod or None, "new": new[url].lastmod or None}
            elif kind == "relinked":
                changes = changed_links(old[url], new[url])
                yield {"url": url, "links": [change._asdict() for change in changes]}
            elif kind == "removed" and self._absence:
                yield {"url": url} | self._absence(url)._asdict()
            else:
                yield {"url": url}

    def counts(self) -> dict[str, Counter[str]]:
        """Count the changes of each kind, by locale."""
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for kind, urls in self._urls.items():
            for url in (self._moved.get(each, each) for each in urls):
                entry = self._new.get(url) or self._old[url]
                found[self._locale_of(url, entry.locale) or "(none)"][kind] += 1
        return dict(sorted(found.items()))

    def write_json(self, stream: TextIO) -> None:
        """Write one item at a time, each on its own line, since there may be millions."""
        messages = [fault.on_one_line() for fault in self.faults]
        head = {
            "ok": not self.faults,
            "summary": self.summary(),
            "faults": messages,
            "locales": self.counts(),
        }
        stream.write(json.dumps(head, indent=2).removesuffix("\n}"))
        for kind in KINDS:
            stream.write(f',\n  "{kind}": [')
            for at, item in enumerate(self.items(kind)):
                stream.write(f"{',' if at else ''}\n    {json.dumps(item)}")
            stream.write("\n  ]" if self._total(kind) else "]")
        stream.write("\n}\n")

    def summary(self) -> str:
        if not self._urls:
            return "Nothing was compared, since a sitemap was not read in full."
        totals = [f"{self._total(kind):,} {_label(kind)}" for kind in KINDS if self._total(kind)]
        return f"URLs: {', '.join(totals)}." if totals else "The sitemaps list the same."

    def samples(self) -> dict[str, tuple[int, list[tuple[str, str]]]]:
        """Return the number of changes of each kind, with the first few and a remark on each."""
        return {
            _label(kind): (
                self._total(kind),
                list(map(_sample, islice(self.items(kind), _SHOWN))),
            )
            for kind in KINDS
            if self._total(kind)
        }

    def text(self) -> str:
        lines = []
        for code, own in self.counts().items():
            lines.append(
                f"{_plain(code)}: {', '.join(f'{own[k]:,} {_label(k)}' for k in KINDS if own[k])}"
            )
        for label, (total, samples) in self.samples().items():
            lines += [f"{label}:", *(f"  {url}  {remark}".rstrip() for url, remark in samples)]
            if total > _SHOWN:
                lines.append(f"  ... and {total - _SHOWN:,} more")
        return "\n".join([*lines, self.summary()])

    def markdown(self) -> str:
        lines = ["### Sitemap changes", "", self.summary()]
        for fault in self.faults:
            lines += ["", f"**Failed:** {_code(fault.on_one_line())}"]
        kinds = [kind for kind in KINDS if self._total(kind)]
        if kinds:
            lines += [
                "",
                _row(["Locale", *map(_label, kinds)]),
                _row(["---", *["--:"] * len(kinds)]),
            ]
        lines += [
            _row([_code(code), *(f"{own[k]:,}" for k in kinds)])
            for code, own in self.counts().items()
        ]
        for label, (total, samples) in self.samples().items():
            lines += ["", f"**{label.capitalize()}**", ""]
            lines += [
                f"- {_code(url)} {remark and _code(remark)}".rstrip() for url, remark in samples
            ]
            if total > _SHOWN:
                lines.append(f"- and {total - _SHOWN:,} more")
        return "\n".join(lines)

    def keep(self, store: Store, place: str) -> None:
        """Save the first few changes for the report."""
        faults = list(map(str, self.faults[:_SHOWN]))
        summary = Summary(not faults, self.summary(), place, present(), faults, self.samples())
        store.try_save(LATEST_DIFF, summary)
        if self._urls:
            store.try_save(LATEST_REMOVED, self._urls["removed"] + self._urls["moved"])

    def _total(self, kind: str) -> int:
        return len(self._urls.get(kind, ()))


def _sample(item: dict[str, Any]) -> tuple[str, str]:
    if "from" in item:
        return _plain(f"{item['from']} -> {item['to']}"), ""
    remark = f"({item['old'] or 'no date'} -> {item['new'] or 'no date'})" if "old" in item else ""
    if "why" in item:
        redirect = item["redirect"] and f"a redirect leads to {item['redirect']}"
        remark = f"({item['why']}; {redirect or 'no redirect covers it'})"
    if "links" in item:
        remark = f"({few(list(map(_link_change, item['links'])))})"
    return _plain(item["url"]), _plain(remark)


def _link_change(link: dict[str, str | None]) -> str:
    if link["old"] and link["new"]:
        return f"{link['hreflang']} changed: {link['old']} -> {link['new']}"
    return (
        f"{link['hreflang']} {'added' if link['new'] else 'removed'}: {link['new'] or link['old']}"
    )


def _label(kind: str) -> str:
    return "with other media" if kind == "media" else kind


def _plain(text: str) -> str:
    return printable(readable(text))


def _code(text: str) -> str:
    return "`{}`".format(_plain(text).replace("`", "'").replace("|", "%7C"))


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
