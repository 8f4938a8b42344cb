"""Forks have several hash seeds, and refuse what only a fresh process can do."""

import pytest

from harness import FORKED, Twin

pytestmark = pytest.mark.skipif(not FORKED, reason="needs os.fork")

PATCH = "from pagedeck_tasks.base import dates; dates.present = lambda: '2999'"


def test_two_commands_and_a_twin_each_order_a_set_differently(project, tmp_path):
    twin = Twin(tmp_path / "twin").configure()
    shows = "print({'en', 'de', 'fr'})"
    orders = {
        each.dodo(shows).doit("list").out.splitlines()[0] for each in (project, project, twin)
    }
    assert len(orders) == 3


@pytest.mark.parametrize(
    ("prelude", "options"),
    [("", {"umask": 0o077}), ("", {"env": {"LC_ALL": "xx"}}), (PATCH, {})],
    ids=["option", "variable", "patch"],
)
def test_a_test_that_lacks_the_marker_fails(project, prelude, options):
    with pytest.raises(AssertionError, match="fresh_process"):
        project.dodo(prelude).doit("list", **options)


@pytest.mark.parametrize(
    "is_fresh", [False, pytest.param(True, marks=pytest.mark.fresh_process)], ids=["fork", "fresh"]
)
def test_the_marker_alone_decides(project, is_fresh):
    project.dodo("import sys; print('pagedeck_tasks.commands.notify' not in sys.modules)")
    assert project.doit("list").out.splitlines()[0] == str(is_fresh)
