"""Identifies the language that pages are written in, since many templates have a fixed `lang`."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from pagedeck_tasks.sources.html.content import content_of
from pagedeck_tasks.sources.html.scan import parse_page

_SAMPLE = 24
_CHARACTERS = 2000
_SHORTEST_ASCII = 40
_LEAST_CONFIDENCE = 0.6
_NO_LANGUAGE = ("zxx", "la")
"""The first is the code for text that is no language. Latin is nearly always lorem ipsum."""


def languages_of(root: str, files: Sequence[str]) -> dict[str, float]:
    """Return each language's share of a sample of the pages, with the largest first."""
    sample = files[:: -(-len(files) // _SAMPLE)]
    votes = Counter(filter(None, (_language(_text(root, file)) for file in sample)))
    return {language: number / votes.total() for language, number in votes.most_common()}


def _text(root: str, file: str) -> str:
    page = parse_page(root, file)
    nodes = [*page.tags("title")[:1], *content_of(page, None)]
    for node in nodes:
        node.strip_tags(["pre", "code"])
    return " ".join(word for node in nodes for word in node.text(separator=" ").split())


def _language(text: str) -> str:
    if text.isascii() and len(text) < _SHORTEST_ASCII:
        return ""
    language, confidence = _identifier().classify(text[:_CHARACTERS])
    return language if confidence >= _LEAST_CONFIDENCE and language not in _NO_LANGUAGE else ""


@cache
def _identifier() -> Any:
    """Languages with three letters are left out: most are dialects of one that has two."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages([c for c in identifier.labels if len(c) == 2 or c in _NO_LANGUAGE])
    return identifier
