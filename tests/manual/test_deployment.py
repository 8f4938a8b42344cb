"""The manual's deployment runs against an S3 server and nginx, both on loopback."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import httpx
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
UPLOAD = block("docs/deploy.md", "sh").splitlines()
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
    def run(*lines):
        return project.run("sh", "-ec", "\n".join(lines), env=bucket)

    live = Project(project / "live")
    live.config = project.configure(sitemap={"maxUrls": 4}, robots={}).config
    run("rclone mkdir host:www")
    for number in (9, 3):
        project.routes(*pages("en", 3), *pages("de", number)).build("shrink=yes")
        sent = ""
        for line in UPLOAD[2:]:
            sent += run("export RCLONE_VERBOSE=1", *UPLOAD[:2], line).text
            run("rclone sync --checksum --exclude '.uploaded*' host:www live/site")
            live.assert_indexes_whole()
            assert ("robots.txt" in live.files()) <= ("sitemap.xml" in live.files())
        assert live.files() == project.files()
        assert (number == 9) == ("sitemap-en.xml" in sent), "only what changed is uploaded"


def test_the_upload_deletes_only_its_own_files_and_keeps_pages_readable(built_site, bucket):
    def status(name):
        return httpx.get(
            f"{bucket['RCLONE_CONFIG_HOST_ENDPOINT']}/www/{name}", trust_env=False
        ).status_code

    def run(script):
        built_site.run("sh", "-ec", script, env=bucket)

    foreign = ["uploads/a.pdf", ".well-known/security.txt", "blog/sitemap.xml"]
    for name in foreign:
        built_site.write(f"theirs/{name}", "theirs")
    run("rclone copy theirs host:www --s3-acl public-read")
    built_site.html("a.html", "old page.html").build()
    (built_site / "site/link.html").symlink_to("a.html")
    run("\n".join(UPLOAD))
    (built_site / "site/old page.html").unlink()
    for _ in range(2):
        run("\n".join(UPLOAD))
    assert {status(name) for name in [*foreign, "a.html", "link.html", "sitemap.xml"]} == {200}
    assert (status("old page.html"), status(".uploaded-3f1c9a7e")) == (404, 403)


def test_only_the_upload_sees_the_secrets():
    job, *steps = WORKFLOW.split("\n      - ")
    assert [part.splitlines()[0] for part in (job, *steps) if "secrets." in part] == [
        "run: sh -e upload.sh"
    ]


def test_the_workflow_is_valid(project):
    project.write("workflow.yml", WORKFLOW)
    project.run(program("check-jsonschema"), "--builtin-schema", "github-workflows", "workflow.yml")


def test_two_deployments_from_fresh_clones(project, servers, tmp_path):
    program("rclone")
    engine = servers(project / "config")
    project.configure(robots={}, indexNow={"key": "0123-abcd", "endpoint": engine.origin})
    (project / "www").mkdir()
    steps = re.findall(r"^ +- run: ((?:doit|sh) .*)", WORKFLOW, re.MULTILINE)
    with nginx(project, root="www") as via:
        for name, paths in (("first", ["/a/", "/b/", "/c/"]), ("second", ["/a/", "/b/", "/d/"])):
            clone = Project(tmp_path / name)
            shutil.copytree(project / "config", clone / "config")
            clone.routes(*((code, path) for code in ("en", "de") for path in paths))
            clone.html(*(f"{code}{path}index.html" for code in ("en", "de") for path in paths))
            clone.write("upload.sh", "\n".join(UPLOAD).replace("host:www", str(project / "www")))
            for step in steps:
                step = re.sub(r"^doit (diff|audit|notify)", rf"\g<0> --via {via}", step)
                clone.run("bash", "-ec", step, env=PATH | {"GITHUB_STEP_SUMMARY": "summary.md"})
    assert "2 added, 2 removed" in (clone / "summary.md").read_text()
    sent = [sorted(url[-6:] for url in post["urlList"]) for post in engine.posts]
    assert (len(sent[0]), sent[1]) == (6, ["/de/c/", "/de/d/", "/en/c/", "/en/d/"])
