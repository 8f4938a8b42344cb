"""The package as users install it."""

import shutil
import sys
import sysconfig

import pytest

from harness import REPO, Project, program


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
    pip = [sys.executable, "-m", "pip"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    source = f"git+{checkout.root.as_uri()}"
    if origin == "wheel":
        project.run(*pip, "wheel", *offline, "-w", tmp_path, checkout.root)
        (source,) = tmp_path.glob("*.whl")
    project.run(*pip, "install", *offline, "--target", tmp_path / "lib", source)
    assert (tmp_path / "lib/pagedeck_tasks/py.typed").exists()

    # -S hides the editable install, so only what was just installed can serve.
    path = {"PYTHONPATH": f"{tmp_path / 'lib'}:{sysconfig.get_path('purelib')}"}
    project.routes("en /a").run(sys.executable, "-S", "-m", "doit", "sitemap", env=path)
    assert project.paths() == ["/en/a"]
