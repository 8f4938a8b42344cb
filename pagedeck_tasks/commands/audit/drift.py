"""Finds the locales and sections whose deployed URLs differ from the source."""

from collections import Counter, defaultdict
from itertools import chain

from pagedeck_tasks.base.text import count, few
from pagedeck_tasks.base.urls import readable
from pagedeck_tasks.check.findings import Findings
from pagedeck_tasks.commands.audit.deployment import NO_LOCALE, ByLocale
from pagedeck_tasks.config.model import Config
from pagedeck_tasks.pages.sections import TOP_LEVEL, Sections
from pagedeck_tasks.protocol.kinds import Kind
from pagedeck_tasks.state.guard import MANY


def check_drift(
    config: Config, source: dict[str, set[str]], deployed: ByLocale, findings: Findings
) -> None:
    """A group's drift is the share of its URLs, deployed or in the source, that only one has."""
    if all(source.get(code, set()) == deployed[code].keys() for code in {*source, *deployed}):
        return
    paths = {code: sorted({*source.get(code, ()), *deployed[code]}) for code in source | deployed}
    strays = paths.pop(NO_LOCALE, [])
    sections = Sections(config, chain.from_iterable(paths.values()))
    sizes: Counter[str] = Counter()
    absent: dict[str, list[str]] = defaultdict(list)
    extra: dict[str, list[str]] = defaultdict(list)
    for code, own in paths.items():
        for path, section in zip(own, sections.of(own), strict=True):
            for group in (f"locale {code}", f"section {section}"):
                sizes[group] += 1
                if path not in deployed[code]:
                    absent[group].append(config.locales[code].url(path))
                elif path not in source.get(code, ()):
                    extra[group].append(config.locales[code].url(path))
    sizes["the site"], extra["the site"] = sum(map(len, paths.values())) + len(strays), strays
    for group, size in sorted(sizes.items()):
        number = len(absent[group]) + len(extra[group])
        # One new page is a large share of a small folder, which nobody declared as a section.
        is_minor = group.startswith("section /") and number < MANY
        if not number or is_minor or group == f"section {TOP_LEVEL}":
            continue
        detail = _drift(absent[group], extra[group], size)
        if number / size > config.gate.max_drift:
            findings.add(Kind.DRIFTED, group, detail=detail)
        elif not group.startswith("section"):
            findings.add_as_note(Kind.DRIFTED, group, detail)


def _drift(absent: list[str], extra: list[str], size: int) -> str:
    number = len(absent) + len(extra)
    parts = [f"{number:,} of {count(size, 'URL')} ({number / size:.1%})"]
    for label, urls in (("Not deployed", absent), ("Not in the source", extra)):
        if urls:
            parts.append(f"{label}: {readable(few(urls))}")
    return ". ".join(parts)
