"""Finds pages of a language that the generator builds and the config does not declare."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from pagedeck_tasks.base.diagnostics import Diagnostic
from pagedeck_tasks.base.languages import is_spoken_in, is_tag, language_of, normalize_tag
from pagedeck_tasks.base.text import count
from pagedeck_tasks.config.model import Config, Tree, fold
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.pages.rules import Exclusions
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.sources.html.file import HtmlFile

_CODE = r"[A-Za-z]{2,3}(?:[-_][A-Za-z]{2,4})?"


def unknown_locales(
    config: Config, files: list[HtmlFile]
) -> Iterator[tuple[Diagnostic, list[HtmlFile]]]:
    """Yield a finding for each such language, with all the files that bear its code.

    The code must stand where the declared ones do, and most of those pages must say that they are
    in that language: `/it/` in English is about IT.
    """
    declared = {fold(name) for each in config.locales.values() for name in (each.code, *each.tags)}
    foreign = {
        lang for lang in {built.tags.lang for built in files} if lang and fold(lang) not in declared
    }
    if not foreign:
        return
    patterns = {tree: _code_pattern(config, tree) for tree in config.trees}
    groups: dict[tuple[Tree, str, str], list[HtmlFile]] = defaultdict(list)
    for built in files:
        for found in patterns[built.tree].finditer(built.address, len(built.tree.base_url)):
            if fold(found["code"]) not in declared:
                groups[built.tree, found["parent"] or "", found["code"]].append(built)
    exclusions = Exclusions(config)
    for (tree, parent, code), own in groups.items():
        pages = [each for each in own if each.omit in (None, Omit.COPY) and not each.is_document]
        langs = Counter(each.tags.lang for each in pages)
        lang, number = next(iter(langs.most_common(1)), ("", 0))
        if lang in foreign and number * 2 > len(pages) and _is_new(config, code, lang):
            wanted = [p for p in pages if not (p.omit or exclusions.omission(p.locale, p.path))]
            if wanted:
                wanted.sort(key=lambda each: "404" in each.path)
                yield _finding(config, tree, parent, code, wanted), own


def _code_pattern(config: Config, tree: Tree) -> re.Pattern[str]:
    prefixes = [config.locales[code].prefix for code in tree.codes]
    if len(set(prefixes)) < len(prefixes):
        return re.compile(rf"(?P<parent>)[/._-](?P<code>{_CODE})(?=/|\.html?$)")
    parents = {prefix.rpartition("/")[0] for prefix in prefixes}
    start = "|".join(map(re.escape, sorted(parents)))
    return re.compile(
        rf"(?<={re.escape(tree.base_url)})(?P<parent>{start})/(?P<code>{_CODE})(?=/|\.html$)"
    )


def _is_new(config: Config, code: str, lang: str) -> bool:
    """`/en/` with `en-US` adds nothing to a site in English, but `/en-gb/` with `en-GB` does."""
    languages = {language_of(tag) for each in config.locales.values() for tag in each.tags}
    tag = normalize_tag(lang)
    # `is_tag` loads a library, so it comes after the cheap conditions.
    if language_of(lang) == language_of(code):
        is_variant = fold(code) == fold(lang) and language_of(code) != fold(code)
        return (is_variant or language_of(code) not in languages) and is_tag(tag)
    # A country may stand for its language, as `/jp/` does for `ja` and `/br/` for `pt-BR`.
    if tag.endswith(f"-{code.upper()}"):
        return is_tag(tag)
    return language_of(lang) not in languages and is_tag(tag) and is_spoken_in(lang, code)


def _finding(
    config: Config, tree: Tree, parent: str, code: str, pages: list[HtmlFile]
) -> Diagnostic:
    tag, lines = normalize_tag(pages[0].tags.lang), [f"[locales.{code}]"]
    siblings = [config.locales[each] for each in tree.codes]
    is_shared = len({each.prefix for each in siblings}) < len(siblings)
    if is_shared or parent:
        prefix = pages[0].locale.prefix if is_shared and pages[0].locale else f"{parent}/{code}"
        lines.append(f'prefix = "{prefix}"')
    if tag != normalize_tag(code):
        lines.append(f'hreflang = "{tag}"')
    if tree.folder != config.out_dir:
        lines += [f'domain = "{tree.host}"', f'dir = "{tree.folder}"']
    remedy = [f"Add these lines to {config.file}, or put those pages in `build.exclude`:", *lines]
    if len(siblings) == 1 and not siblings[0].prefix:
        remedy.append(f'Also make sure that [locales.{siblings[0].code}] has prefix = "".')
    problem = f'it says lang="{tag}"; left out for that: {count(len(pages), "page")}'
    return Diagnostic(pages[0].file, problem, "\n".join(remedy), Kind.UNKNOWN_LOCALE)
