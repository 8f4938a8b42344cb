"""Compares the pages with their recorded digests, and dates those that have changed."""

from collections.abc import Collection, Mapping

from pagedeck_tasks.base.paths import stem
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.lastmod import (
    UNKNOWN,
    Lastmods,
    Lines,
    line_names,
    method_of,
    short_digest,
)
from pagedeck_tasks.pages.model import Extras, Omit, Pages

_MANY_PAGES = 20


class Restamping:
    """Computes the pages' new lines. The current time is used only if a page has changed."""

    def __init__(
        self,
        config: Config,
        pages: dict[str, Pages],
        old: Lastmods,
        now: str,
        redate: bool,
        held: Mapping[str, Collection[str]],
        complete: Collection[str] = (),
    ) -> None:
        """`redate` moves dates even after a change of template.

        If no page has changed, it dates those that an earlier run `held`.
        In the `complete` locales every earlier page has a line, so one without is surely new.
        """
        self.lines: dict[str, Lines] = {}
        self.new: dict[str, list[str]] = {}
        """The pages that had no line, so their declared date is used."""
        self.edited: dict[str, set[str]] = {}
        """The pages that get the current time, since their content has changed."""
        self.missing = {code: dict(lines) for code, lines in (old.pages or {}).items()}
        """The lines of pages that are gone, perhaps only temporarily."""
        self._config, self._pages, self._now = config, pages, now
        self._is_comparable = old.method == method_of(config)
        self._compared = 0
        for code, own in pages.items():
            self._compare(code, own)
        self.held = {
            code: {p for p in held.get(code, ()) if (p or "/") in self.lines[code]} - edited
            for code, edited in self.edited.items()
        }
        """The pages that kept their dates at the last change of template, and are unedited."""
        if redate and not any(self.edited.values()):
            self.edited, self.held = self.held, self.edited
        self.by_template = 0 if redate else self._discount_template_change()
        """The number of built pages that keep their dates, since most changed at once."""
        for code, paths in self.edited.items():
            for name in (path or "/" for path in paths):
                self.lines[code][name] = self.lines[code][name][0], now
        self._renamed = self._missing_by_content()
        for code, own in pages.items():
            # Under another method, a page may have been there all along without a digest.
            is_complete = code in complete or (old.of(code) and self._is_comparable)
            self._add_new(code, own, now if is_complete else "")
        if not self._is_comparable:
            for lines in self.missing.values():
                lines.update({path: (UNKNOWN, date) for path, (_, date) in lines.items()})

    @property
    def remark(self) -> str:
        return (
            f"The text of {self.by_template:,} built pages changed at once, which looks like a "
            "change of template, so their dates stay. If they were all edited, run this again with "
            "`redate=yes`."
        ) * bool(self.by_template)

    def take_first_dates(self, dates: Mapping[str, str]) -> None:
        """Give these dates, which are by their URLs' stems, to pages without a better one."""
        for code, lines in self.lines.items():
            locale, declared = self._config.locales[code], self._pages[code].extras
            new = {p or "/" for p in self.new[code] if not (p in declared and declared[p].lastmod)}
            for path, (digest, date) in lines.items():
                if not date or (date == self._now and path in new):
                    lines[path] = digest, dates.get(stem(locale.url(path)), date)

    def _compare(self, code: str, own: Pages) -> None:
        recorded = self.missing.setdefault(code, {})
        names = line_names(own, recorded)
        lines, edited = self.lines.setdefault(code, {}), self.edited.setdefault(code, set())
        for path, name in names.items():
            was, date = recorded.pop(name)
            was = was if self._is_comparable else UNKNOWN
            digest = short_digest(own.digests[path]) if path in own.digests else was
            lines[path or "/"] = digest, date
            self._compared += was != UNKNOWN and self._is_built(own, path)
            if was not in (digest, UNKNOWN):
                edited.add(path)
        new = (path for path in own.paths.values() if path not in names)
        self.new[code] = [p for p in new if p in own.digests or p not in own.omissions]

    def _discount_template_change(self) -> int:
        built = {
            code: {path for path in paths if self._is_built(self._pages[code], path)}
            for code, paths in self.edited.items()
        }
        number = sum(map(len, built.values()))
        if number < _MANY_PAGES or number * 2 <= self._compared:
            return 0
        for code, paths in built.items():
            self.edited[code] -= paths
            self.held[code] = paths
        return number

    def _is_built(self, own: Pages, path: str) -> bool:
        return self._config.reads_html and path in own.digests and path not in own.row_digests

    def _add_new(self, code: str, own: Pages, now: str) -> None:
        for path in self.new[code]:
            digest = short_digest(own.digests[path]) if path in own.digests else UNKNOWN
            date = self._date_before_renaming(path, digest)
            if date is None:
                is_misdated = path in own.omissions and own.omissions[path].kind is Omit.MISDATED
                date = own.extras.get(path, Extras()).lastmod or ("" if is_misdated else now)
            self.lines[code][path or "/"] = digest, date

    def _missing_by_content(self) -> dict[tuple[str, str], tuple[str, str]]:
        """A new locale code or prefix gives a page another table, or another first folder."""
        missing = [
            (c, p, line[0]) for c, lines in self.missing.items() for p, line in lines.items()
        ]
        inner = {(digest, _without_first_folder(path)): (c, path) for c, path, digest in missing}
        return inner | {(digest, stem(path)): (c, path) for c, path, digest in missing}

    def _date_before_renaming(self, path: str, digest: str) -> str | None:
        if self._renamed:
            for name in (stem(path), _without_first_folder(path)):
                code, was = self._renamed.get((digest, name), ("", ""))
                is_related = stem(path) == name or stem(was) == name
                if digest != UNKNOWN and is_related and was in self.missing.get(code, ()):
                    return self.missing[code].pop(was)[1]
        return None


def _without_first_folder(path: str) -> str:
    return "".join(stem(path)[1:].partition("/")[1:])
