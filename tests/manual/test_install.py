"""The package as users install it."""

import shutil
import sys
import sysconfig

import pytest

from examples import PATH, block
from harness import REPO, Project, program

pytestmark = pytest.mark.fresh_process


@pytest.fixture
def checkout(tmp_path):
    """A git repository of the working tree."""
    copy = Project(tmp_path / "checkout")
    litter = shutil.ignore_patterns(".git", ".venv", ".pagedeck", ".*_cache", "__pycache__")
    shutil.copytree(REPO, copy.root, ignore=litter, dirs_exist_ok=True)
    git = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "copy"]):
        copy.run(*git, *command)
    return copy


def test_a_run_of_the_example_leaves_git_clean(checkout):
    checkout.doit("--continue")
    assert checkout.run("git", "status", "--short").out == ""


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_runs_outside_the_checkout(checkout, project, tmp_path, origin):
    # pip reads these as its options. It takes "0" for the last one to mean no isolation.
    offline = {"PIP_NO_DEPS": "1", "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    if origin == "wheel":
        script = block("docs/deploy.md", "sh").replace("path/to/pagedeck-tasks", str(checkout.root))
        project.run("sh", "-ec", script, env=PATH | offline)
    else:
        project.write("requirements.txt", f"git+{checkout.root.as_uri()}")
    install = ["pip", "install", "--target", tmp_path / "lib", "-r", "requirements.txt"]
    project.run(sys.executable, "-m", *install, env=offline)
    assert (tmp_path / "lib/pagedeck_tasks/py.typed").exists()

    # -S hides the editable install, so only what was just installed can serve.
    path = {"PYTHONPATH": f"{tmp_path / 'lib'}:{sysconfig.get_path('purelib')}"}
    project.routes("en /a").run(sys.executable, "-S", "-m", "doit", "sitemap", env=path)
    assert project.paths() == ["/en/a"]
