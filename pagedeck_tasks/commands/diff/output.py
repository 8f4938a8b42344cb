"""A difference is told as text, as Markdown or as JSON."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple, TextIO

from pagedeck_tasks.base.dates import present
from pagedeck_tasks.base.faults import Fault
from pagedeck_tasks.base.state import State
from pagedeck_tasks.base.urls import readable
from pagedeck_tasks.commands.diff.changes import Difference

KINDS = ("added", "removed", "moved", "redated", "relinked", "media")

_SHOWN = 10


class Absence(NamedTuple):
    why: str
    redirect: str | None


class Outcome(NamedTuple):
    difference: Difference
    faults: list[Fault]
    locale_of: Callable[[str, str], str]
    """This names a URL's locale, given the one that its sitemap tells."""
    absence: Callable[[str], Absence] | None = None
    """This says why a URL is out, where the source is at hand."""

    def items(self, kind: str) -> Iterator[dict[str, Any]]:
        old, new = self.difference.old, self.difference.new
        for source, target in self.difference.moved.items() if kind == "moved" else ():
            yield {"from": source, "to": target}
        for url in self.difference.urls.get(kind, ()):
            if kind == "redated":
                yield {"url": url, "old": old[url].lastmod or None, "new": new[url].lastmod or None}
            elif kind == "removed" and self.absence:
                yield {"url": url} | self.absence(url)._asdict()
            else:
                yield {"url": url}

    def counts(self) -> dict[str, Counter[str]]:
        """Count the changes of each kind, by locale."""
        old, new, found = self.difference.old, self.difference.new, dict[str, Counter[str]]()
        by_kind = self.difference.urls | {"moved": list(self.difference.moved.values())}
        for kind, urls in by_kind.items():
            for url in urls:
                code = self.locale_of(url, (new.get(url) or old[url]).locale) or "(none)"
                if code not in found:
                    found[code] = Counter()
                found[code][kind] += 1
        return dict(sorted(found.items()))

    def write_json(self, stream: TextIO) -> None:
        """Write one item at a time, each on its own line, since there may be millions."""
        told = [f"{fault.place}: {fault.problem}. {fault.remedy}" for fault in self.faults]
        head = {
            "ok": not self.faults,
            "summary": self.summary(),
            "faults": told,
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
        if not self.difference.urls:
            return "Nothing was compared, since a side was not read in full."
        totals = [f"{self._total(kind):,} {_label(kind)}" for kind in KINDS if self._total(kind)]
        return f"URLs: {', '.join(totals)}." if totals else "The sitemaps list the same."

    def samples(self) -> dict[str, tuple[int, list[tuple[str, str]]]]:
        """Return the number of changes of each kind, with the first few and a remark on each."""
        return {
            _label(kind): (
                self._total(kind),
                list(map(_told, islice(self.items(kind), _SHOWN))),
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
            lines += ["", f"**Failed:** {_code(f'{fault.place}: {fault.problem}. {fault.remedy}')}"]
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

    def keep(self, state: State, place: str) -> None:
        """Remember the first few changes for the report."""
        head = {"ok": not self.faults, "summary": self.summary(), "against": place, "at": present()}
        state.remember(
            "diff",
            head | {"faults": list(map(str, self.faults[:_SHOWN])), "samples": self.samples()},
        )

    def _total(self, kind: str) -> int:
        return len(self.difference.moved if kind == "moved" else self.difference.urls.get(kind, ()))


def _told(item: dict[str, Any]) -> tuple[str, str]:
    if "from" in item:
        return _plain(f"{item['from']} -> {item['to']}"), ""
    remark = f"({item['old'] or 'no date'} -> {item['new'] or 'no date'})" if "old" in item else ""
    if "why" in item:
        redirect = item["redirect"] and f"a redirect leads to {item['redirect']}"
        remark = f"({item['why']}; {redirect or 'no redirect covers it'})"
    return _plain(item["url"]), _plain(remark)


def _label(kind: str) -> str:
    return "with other media" if kind == "media" else kind


def _plain(text: str) -> str:
    """The text may come from any server, and goes to a terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in readable(text))


def _code(text: str) -> str:
    return "`{}`".format(_plain(text).replace("`", "'").replace("|", "%7C"))


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
