"""`init` writes its config with a comment on each line that it has guessed."""

import os
import textwrap
from collections import Counter
from typing import Any

import tomli_w

from pagedeck_tasks.base.languages import normalize_tag
from pagedeck_tasks.commands.init.locales import LocalePlace
from pagedeck_tasks.config.load import parse_config
from pagedeck_tasks.config.model import USUAL_FILE, Config, fold

ROUTES = "config/routes.csv"
_HISTORY = (
    "Uncomment this before you deploy. Each build then reads the live site, to keep the dates, "
    "stop a mass deletion and find the changes for `doit notify`. If the site has never been "
    "deployed, add `history=fresh` to the first run."
)
_CONTENT = "Uncomment this with `history`, and a page is dated whenever its content changes."


class ConfigDraft:
    def __init__(self) -> None:
        self.build: dict[str, Any] = {}
        self.sitemap: dict[str, Any] = {"pattern": "suffix"}
        self.news: dict[str, Any] = {}
        self.locales: dict[str, dict[str, Any]] = {}
        self.excluded: list[tuple[str, str]] = []
        """Each pattern comes with its reason."""
        self.comments = {"locales.picker": "The home page lets visitors choose a language."}
        self.rows = ""
        """The route table, if one is needed."""
        self.dates: dict[str, str] = {}
        """The old sitemap's dates that are to be stored, by URL."""

    def set(self, key: str, value: object, reason: str) -> None:
        """Set a key of `[build]`, or one such as `sitemap.index`."""
        table, _, name = key.rpartition(".")
        (self.sitemap if table else self.build)[name], self.comments[name] = value, reason

    def set_locales(self, names: dict[LocalePlace, str]) -> dict[LocalePlace, str]:
        """Return each locale's code: the name that it is given, or its tag if that is taken."""
        home, codes = self.build["origin"], dict[LocalePlace, str]()
        origins = Counter(each.origin or home for each in names)
        self.locales = {}
        for locale, name in names.items():
            taken = [*codes.values(), *(each.tags[0] for each in names if each != locale)]
            code = codes[locale] = locale.tags[0] if fold(name) in map(fold, taken) else name
            # The table has only what differs from the defaults.
            table = self.locales[code] = {}
            if locale.prefix != ("" if origins[locale.origin or home] == 1 else f"/{code}"):
                table["prefix"] = locale.prefix
            if locale.tags != (normalize_tag(code),):
                table["hreflang"] = list(locale.tags) if locale.tags[1:] else locale.tags[0]
            if locale.origin not in ("", home):
                table["domain"] = locale.origin.split("//")[1].split(":")[0]
        return codes

    def config(self) -> Config:
        return parse_config(self.text().encode(), USUAL_FILE, os.getcwd())

    def text(self) -> str:
        lines = ["[build]", *self._settings(self.build)]
        if self.excluded:
            lines.append("exclude = [")
            for at, (pattern, reason) in enumerate(self.excluded):
                if not at or reason != self.excluded[at - 1][1]:
                    lines += _comment(reason, "    ")
                lines.append(f"    {tomli_w.dumps({'a': pattern}).strip().removeprefix('a = ')},")
            lines.append("]")
        lines += [*_comment(_HISTORY), '# history = "deployed"']
        lines += ["", "[build.sitemap]", *self._settings(self.sitemap)]
        if "lastmod" not in self.sitemap:
            lines += [*_comment(_CONTENT), '# lastmod = "content"']
        if self.news:
            lines += ["", "[build.sitemap.news]", *self._settings(self.news)]
        for code, table in self.locales.items():
            lines += ["", *_comment(self.comments.get(f"locales.{code}", "")), f"[locales.{code}]"]
            lines += self._settings(table)
        return "\n".join([*lines, ""])

    def _settings(self, table: dict[str, Any]) -> list[str]:
        lines = []
        for key, value in table.items():
            lines += [*_comment(self.comments.get(key, "")), tomli_w.dumps({key: value}).strip()]
        return lines


def _comment(text: str, indent: str = "") -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return [f"{indent}# {line}" for line in textwrap.wrap(printable, 90)]
