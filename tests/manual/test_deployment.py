"""The manual's deployment runs against an S3 server and nginx, both on loopback."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from importlib.util import find_spec

import httpx
import pytest

from examples import PATH, block
from harness import Project, need, page, pages, program

S3 = """
from moto.server import ThreadedMotoServer
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
input()
"""
HOSTED, NIGHTLY = block("docs/deploy.md", "sh", 0), block("docs/deploy.md", "sh", 1)
UPLOAD = block("docs/deploy.md", "sh", 2).splitlines()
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


class Shop:
    """A host that serves the folder which `upload.sh` fills, and an IndexNow endpoint."""

    def __init__(self, tmp_path, servers):
        program("rclone")
        self.www, self._clones = tmp_path / "www", (tmp_path / str(n) for n in range(9))
        self.www.mkdir()
        self.host = servers(self.www)

    def clone(self, **build):
        """A fresh clone, with the manual's config."""
        manual = tomllib.loads(block("docs/deploy.md", "toml"))["build"]
        manual["indexNow"]["endpoint"] = self.host.origin
        clone = Project(next(self._clones)).dodo()
        clone.configure(origin=self.host.origin, **manual, **build)
        clone.write("upload.sh", "\n".join(UPLOAD).replace("host:www", str(self.www)))
        return clone

    def assert_only_this_is_dated_and_last_sent(self, path):
        dated = re.findall("<loc>(.*)</loc>\n<lastmod>", (self.www / "sitemap-de.xml").read_text())
        assert dated == [self.host.origin + path]
        assert dated[0] in self.host.posts[-1]["urlList"]


def test_the_workflow_deploys_from_fresh_clones(tmp_path, servers):
    shop = Shop(tmp_path, servers)
    for text in ("Old", "New"):
        clone = shop.clone(routes=None).html(
            "en/a.html", "de/a.html", {"de/b.html": page(body=text)}
        )
        for step in re.findall(r"^ +- run: ((?:doit|sh) .*)", WORKFLOW, re.MULTILINE):
            clone.run("bash", "-ec", step, env=PATH)
    shop.assert_only_this_is_dated_and_last_sent("/de/b.html")


def test_the_nightly_job_of_a_shop(tmp_path, servers):
    shop = Shop(tmp_path, servers)
    program("sqlite3")
    for text in ("Old", "New"):
        clone = shop.clone()
        with closing(sqlite3.connect(clone / "shop.db")) as db, db:
            db.execute("create table products (locale, path, sku, description)")
            rows = [("en", "/tea", 1, "Tea"), ("de", "/tee", 1, text)]
            db.executemany("insert into products values (?, ?, ?, ?)", rows)
        clone.run("sh", "-ec", NIGHTLY, env=PATH)
    shop.assert_only_this_is_dated_and_last_sent("/de/tee")


def test_a_hosts_build_command_and_a_notify_without_a_build(tmp_path, servers):
    shop = Shop(tmp_path, servers)
    for text in ("Old", "New"):
        clone = shop.clone(routes=None).html("en/a.html", {"de/a.html": page(body=text)})
        # The tests' own environment stands in for the one that the line installs.
        clone.run("sh", "-ec", HOSTED.rpartition("/bin/")[2], env=PATH)
        shutil.copytree(clone / "site", shop.www, dirs_exist_ok=True)
        shop.clone(routes=None).doit("notify")
    shop.assert_only_this_is_dated_and_last_sent("/de/a.html")
