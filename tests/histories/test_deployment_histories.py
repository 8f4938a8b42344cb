"""Random deployments from fresh checkouts, against a model that shares no code with the product."""

import gzip
import random
from copy import deepcopy

import pytest

from harness import seeds
from pipeline import Pipeline

NAMES = [f"{code} /p{number}" for code in ("en", "de") for number in range(16)]


def expected(live, pages, now):
    """Return each page's text and date after a deployment, and the pages that it announces."""
    moved_from = {
        (name[:2], text): date for name, (text, date) in live.items() if name not in pages
    }
    after, announced = {}, live.keys() ^ pages.keys()
    for name, text in pages.items():
        if name not in live:
            after[name] = text, moved_from.get((name[:2], text), now)
        elif live[name][0] != text:
            after[name] = text, now
            announced.add(name)
        else:
            after[name] = live[name]
    return after, announced


@pytest.mark.parametrize("source", ["table", "parts", "html"])
@pytest.mark.parametrize("seed", seeds(3))
def test_dates_and_changes_follow_the_model(tmp_path, seed, source):
    chance, ci = (
        random.Random(seed),
        Pipeline(tmp_path, None, source == "html", in_parts=source == "parts"),
    )
    ci.pages = {name: f"text of {name}" for name in chance.sample(NAMES, 26)}
    ci.run()
    live = {name: (text, None) for name, text in ci.pages.items()}
    earlier = [(ci.job, live, ci.label)]
    for step in range(9):
        event = chance.choice(
            ["edit", "edit", "add", "move", "remove", "label", "rollback", "none"]
        )
        name, before, label = chance.choice(sorted(ci.pages)), ci.live.files(), ci.label
        free = [each for each in NAMES if each not in ci.pages and each not in live]
        if event == "rollback":
            job, live, ci.label = chance.choice(earlier)
            ci.deploy(job)
        elif event == "label":
            ci.label = f"Label {step}"
        elif event == "edit":
            ci.pages[name] = f"edit {step}"
        elif event == "remove":
            del ci.pages[name]
        elif event != "none" and (near := [each for each in free if each[:2] == name[:2]]):
            ci.pages[near[0]] = ci.pages.pop(name) if event == "move" else f"new {step}"
        has_removals = b'"x"' in b"".join(gzip.decompress(before[n]) for n in before if ".gz" in n)
        if chance.random() < 0.2:
            ci.build()  # a preview, which is not deployed
        now = ci.run(after=chance.choice([60, 86400, 999999]))
        live, announced = expected(live, ci.pages, now)
        assert ci.dates() == {name: date for name, (_, date) in live.items()}, (step, event)
        if announced:
            assert ci.latest_change() == announced, (step, event)
        elif event != "rollback" and label == ci.label and not has_removals:
            assert ci.live.files() == before, (step, event)
        earlier.append((ci.job, deepcopy(live), ci.label))
