"""The index never misses a rule, and a path meets few of many."""

import random

from pagedeck_tasks.base.patterns import SubstringIndex


def test_every_rule_that_could_match_is_a_candidate():
    chance = random.Random(1)

    def text(most):
        return "".join(chance.choices("ab/", k=chance.randint(0, most)))

    needs = [[text(7) for _ in range(chance.randint(0, 2))] for _ in range(200)]
    index = SubstringIndex(needs)
    for path in (text(20) for _ in range(300)):
        matching = [at for at, texts in enumerate(needs) if all(each in path for each in texts)]
        assert [at for at in index.candidates(path) if at in matching] == matching


def test_rules_of_one_folder_do_not_all_meet_each_path():
    index = SubstringIndex([["/blog/", f"old-{number}.html"] for number in range(2000)])
    assert sum(len(index.candidates(f"/blog/new-{number}.html")) for number in range(2000)) < 10_000
