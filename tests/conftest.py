import compileall
import shutil
from contextlib import ExitStack
from itertools import cycle

import pytest

pytest.register_assert_rewrite("harness")

from harness import REPO, Project  # noqa: E402
from servers import Server  # noqa: E402


def pytest_sessionstart():
    # The commands under test write no bytecode, or a dodo.py edited within a second would be stale.
    compileall.compile_dir(REPO / "pagedeck_tasks", quiet=1)


@pytest.fixture
def bare(project):
    """An empty folder, for `init`."""
    shutil.rmtree(project.root)
    return project


@pytest.fixture
def project(tmp_path):
    """Locales en and de, read from a route table that is yet to be written."""
    return Project(tmp_path / "project").configure()


@pytest.fixture
def built_site(project):
    """English at the root and German under /de, read from HTML that is yet to be written."""
    return project.configure({"en": {"prefix": ""}, "de": {}}, routes=None)


@pytest.fixture
def example(tmp_path):
    """A copy of the repository's own site."""
    copy = Project(tmp_path / "example")
    for folder in ("config", "site"):
        shutil.copytree(REPO / folder, copy / folder, ignore=shutil.ignore_patterns("sitemap*"))
    shutil.copy(REPO / "dodo.py", copy.root)
    copy.config = {"build": {}}
    return copy


@pytest.fixture
def servers():
    with ExitStack() as stack:
        yield lambda folder: Server(stack, folder)


@pytest.fixture
def server(project, servers):
    """A deployment of the project as it is now."""
    project.configure(robots={}).routes("en /a/", "de /a/", "de /b/")
    project.html("en/a/index.html", "de/a/index.html", "de/b/index.html").build()
    return servers(shutil.copytree(project / "site", project / "deployed"))


@pytest.fixture(autouse=True)
def how_commands_run(request, monkeypatch):
    """Start each test at the first hash seed, so that it fails alone as it does among others."""
    is_fresh = request.node.get_closest_marker("fresh_process") is not None
    monkeypatch.setattr(Project, "hash_seeds", None if is_fresh else cycle([1, 2]))
