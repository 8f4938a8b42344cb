"""The manual's deployment runs against an S3 server and nginx, both on loopback."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from examples import PATH, block
from harness import Project, need, nginx, pages, program

S3 = """
from moto.server import ThreadedMotoServer
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
input()
"""
UPLOAD = block("docs/deploy.md", "sh", 1).splitlines()
WORKFLOW = block("docs/deploy.md", "yaml")


@pytest.fixture
def bucket(project):
    """The environment in which rclone's `host:` is an S3 server."""
    program("rclone")
    need(all(map(find_spec, ["moto", "flask", "flask_cors"])), "moto's server in this Python")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with project.start(sys.executable, "-c", S3, **pipes) as server:
        try:
            remote = {
                "TYPE": "s3",
                "PROVIDER": "Other",
                "ACCESS_KEY_ID": "test",
                "SECRET_ACCESS_KEY": "test",
                "ENDPOINT": f"http://127.0.0.1:{int(server.stdout.readline())}",
            }
            names = {f"RCLONE_CONFIG_HOST_{name}": value for name, value in remote.items()}
            yield PATH | names | {"RCLONE_CONFIG": os.devnull, "AWS_CA_BUNDLE": "", "NO_PROXY": "*"}
        finally:
            server.kill()


def test_an_upload_that_is_cut_off_never_leaves_an_index_without_its_files(project, bucket):
    def run(line):
        return project.run("bash", "-ec", line, env=bucket)

    live = Project(project / "live")
    live.config = project.configure(sitemap={"maxUrls": 4}, robots={}).config
    for number in (9, 20, 3):
        project.routes(*pages("en", 3), *pages("de", number)).build("shrink=yes")
        sent = ""
        for line in UPLOAD:
            sent += run(f"{line} -v").text
            run("rclone sync --checksum host:www live/site")
            live.assert_indexes_whole()
            assert ("robots.txt" in live.files()) <= ("sitemap.xml" in live.files())
        assert live.files() == project.files()
        assert (number == 9) == ("sitemap-en.xml" in sent), "only what changed is uploaded"


def test_the_workflow_is_valid(project):
    project.write("workflow.yml", WORKFLOW)
    project.run(program("check-jsonschema"), "--builtin-schema", "github-workflows", "workflow.yml")


def test_two_deployments_from_fresh_clones(project, servers, tmp_path):
    program("rclone")
    engine = servers(project / "config")
    project.configure(robots={}, indexNow={"key": "0123-abcd", "endpoint": engine.origin})
    (project / "www").mkdir()
    steps = re.findall(r"^ +(?:- run: )?((?:doit|rclone) .*)", WORKFLOW, re.MULTILINE)
    assert [step for step in steps if step.startswith("rclone")] == UPLOAD
    with nginx(project, root="www") as via:
        for name, paths in (("first", ["/a/", "/b/", "/c/"]), ("second", ["/a/", "/b/", "/d/"])):
            clone = Project(tmp_path / name)
            shutil.copytree(project / "config", clone / "config")
            clone.routes(*((code, path) for code in ("en", "de") for path in paths))
            clone.html(*(f"{code}{path}index.html" for code in ("en", "de") for path in paths))
            for step in steps:
                step = re.sub(r"^doit (diff|audit|notify)", rf"\g<0> --via {via}", step)
                step = step.replace("host:www", str(project / "www"))
                clone.run("bash", "-ec", step, env=PATH | {"GITHUB_STEP_SUMMARY": "summary.md"})
    assert "2 added, 2 removed" in (clone / "summary.md").read_text()
    sent = [sorted(url[-6:] for url in post["urlList"]) for post in engine.posts]
    assert (len(sent[0]), sent[1]) == (6, ["/de/c/", "/de/d/", "/en/c/", "/en/d/"])
