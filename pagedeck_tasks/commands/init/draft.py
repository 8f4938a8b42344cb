"""`init` writes its config with a comment on each line that it has guessed."""

import os
import textwrap
from typing import Any

import tomli_w

from pagedeck_tasks.base.languages import normalize_tag
from pagedeck_tasks.commands.init.locales import LocalePlace
from pagedeck_tasks.config.load import parse_config
from pagedeck_tasks.config.model import USUAL_FILE, Config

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
        self.comments: dict[str, str] = {}
        self.rows = ""
        """The route table, if one is needed."""

    def set(self, key: str, value: object, reason: str) -> None:
        """Set a key of `[build]`, or one such as `sitemap.index`."""
        table, _, name = key.rpartition(".")
        (self.sitemap if table else self.build)[name], self.comments[name] = value, reason

    def add_locale(self, code: str, locale: LocalePlace, is_alone: bool) -> dict[str, Any]:
        """Add a table that has only what differs from the defaults, and return it."""
        table = self.locales.setdefault(code, {})
        if locale.prefix != ("" if is_alone else f"/{code}"):
            table["prefix"] = locale.prefix
        if locale.tags != (normalize_tag(code),):
            table["hreflang"] = list(locale.tags) if locale.tags[1:] else locale.tags[0]
        if locale.origin not in ("", self.build["origin"]):
            table["domain"] = locale.origin.split("//")[1].split(":")[0]
        return table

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
