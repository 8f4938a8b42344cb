"""Says where a tree's pages do not confirm the locales that were chosen for it."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from pagedeck_tasks.base.languages import language_of
from pagedeck_tasks.base.text import count, few
from pagedeck_tasks.commands.init.candidates import Candidate, codes_in, without_codes
from pagedeck_tasks.commands.init.evidence import Evidence, is_short_code

_RETRY = "Otherwise give the pages their `lang`, and run `init` again."


def doubts(url: str, pages: list[Evidence], locales: list[Candidate], usual: str) -> Iterator[str]:
    """`usual` is a language that was guessed."""
    claimed = {language_of(tag) for page in pages for tag in page.claim}
    is_guessed = any(each.tags == (usual,) and not each.prefix for each in locales)
    if is_guessed and not any(usual in page.claim for page in pages):
        yield f"The pages at {url}/ give no `lang`, so check that {usual} is right. {_RETRY}"
    by_name = [c.prefix for c in locales if c.prefix and language_of(c.tags[0]) not in claimed]
    if by_name:
        yield (
            f"Only the folder's name gives the language of {few(by_name)}: no page says so in "
            "`lang`. If a folder is not a translation, remove its locale from the config."
        )
    for code, own in _overruled_codes(pages, locales).items():
        yield (
            f"The paths of {count(len(own), 'page')}, such as {url}{own[0].address}, look like "
            f"translations into {code}, but most do not say so in `lang`. Check that {code} needs "
            f"no locale. {_RETRY}"
        )


def _overruled_codes(pages: list[Evidence], locales: list[Candidate]) -> dict[str, list[Evidence]]:
    """Return the pages whose paths look like translations into a language that has no locale."""
    names = (name for code, prefix, tags in locales for name in (code, *prefix.split("/"), *tags))
    taken, by_code = set(map(language_of, names)), defaultdict(list)
    paths = Counter(without_codes(page.address) for page in pages)
    for page in pages:
        for code in codes_in(page.address):
            if is_short_code(code) and language_of(code) not in taken:
                by_code[code].append(page)
    found = {}
    for code, own in sorted(by_code.items()):
        with_code = Counter(without_codes(page.address) for page in own)
        repeated = sum(paths[path] > number for path, number in with_code.items())
        if repeated > max(1, len(with_code) / 2):
            found[code] = own
    return found
