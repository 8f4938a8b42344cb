"""Language tags (BCP 47)."""

import re

# Registered, but for what is private, unknown or many, so that no reader is ever meant.
_NOBODY = re.compile(
    r"(?:x|i|und|mul|mis|zxx|q[a-t][a-z])(?:-|$)|.*-(?:AA|Q[M-Z]|X[A-JL-Z]|ZZ|EU|EZ|UN)(?:-|$)"
)


def spell_tag(code: str) -> str:
    """`pt_br` as `pt-BR` and `zh-hant` as `zh-Hant`. No subtag is swapped for another."""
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
    """Whether a spelled tag names a real language and, if it has one, a real region."""
    from langcodes import Language

    try:
        return not _NOBODY.match(tag) and Language.get(tag, normalize=False).is_valid()
    except ValueError:
        return False


def better_tag(tag: str) -> str | None:
    """The tag that was likely meant by one that is none: `en-GB` for `en-UK`."""
    from langcodes import standardize_tag

    try:
        better = standardize_tag(tag)
    except ValueError:
        return None
    return better if is_tag(better) else None
