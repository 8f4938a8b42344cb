"""Language tags follow BCP 47."""

import re

# These subtags are registered, but they stand for no one language or country.
_NOBODY = re.compile(
    r"(?:x|i|und|mul|mis|zxx|q[a-t][a-z])(?:-|$)|.*-(?:AA|Q[M-Z]|X[A-JL-Z]|ZZ|EU|EZ|UN)(?:-|$)"
)


def normalize_tag(code: str) -> str:
    """Write `pt_br` as `pt-BR` and `zh-hant` as `zh-Hant`. No subtag is swapped for another."""
    language, *rest = code.strip().lower().replace("_", "-").split("-")
    subtags = [language]
    for subtag in rest:
        if any(len(earlier) == 1 for earlier in subtags):
            subtags.append(subtag)
        elif len(subtag) == 2:
            subtags.append(subtag.upper())
        else:
            subtags.append(subtag.title() if len(subtag) == 4 and subtag.isalpha() else subtag)
    return "-".join(subtags)


def is_tag(tag: str) -> bool:
    """Tell whether a normalized tag names a real language and, if it has one, a real region."""
    from langcodes import Language

    try:
        return not _NOBODY.match(tag) and Language.get(tag, normalize=False).is_valid()
    except ValueError:
        return False


def better_tag(tag: str) -> str | None:
    """Return the valid tag that was likely meant, such as `en-GB` for `en-UK`."""
    from langcodes import standardize_tag

    try:
        better = standardize_tag(tag)
    except ValueError:
        return None
    return better if is_tag(better) else None
