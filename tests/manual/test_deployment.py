"""The manual's deployments run as printed, against an S3 server and a CDN on loopback."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from importlib.util import find_spec
from itertools import count

import httpx
import pytest

from examples import PATH, block, blocks, file_in, text_of
from harness import ORIGIN, Project, QuietFiles, data, need, page, pages, program, serving
from servers import answer

pytestmark = pytest.mark.fresh_process

MANUAL = "docs/deploy.md"
UPLOAD = file_in(MANUAL, "upload.sh")
WORKFLOWS = {
    os.path.basename(file): code
    for doc in (MANUAL, "docs/audit.md")
    for file, _, code in blocks(text_of(doc))
    if file.startswith(".github/")
}
S3 = """
from moto.server import ThreadedMotoServer
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
input()
"""
SIGNED = {"Authorization": "AWS4-HMAC-SHA256 Credential=test/20200101/us-east-1/s3/aws4_request"}


def steps_of(workflow):
    need(find_spec("yaml"), "PyYAML in this Python")
    import yaml

    (job,) = yaml.safe_load(WORKFLOWS[workflow])["jobs"].values()
    return job["steps"]


def filled(env, words=""):
    """A step's environment, with the values that GitHub would give its expressions."""
    values = {"inputs.words": words, "vars.S3_BUCKET": "www", "vars.S3_REGION": "eu-west-1"}
    return {
        name: re.sub(r"\${{ (\S+) }}", lambda found: values.get(found[1], "test"), text)
        for name, text in env.items()
    }


class Bucket:
    def __init__(self, project, endpoint):
        self.project, self.url = project, f"{endpoint}/www"
        self.overrides = {
            "RCLONE_CONFIG_HOST_PROVIDER": "Other",
            "RCLONE_CONFIG_HOST_ENDPOINT": endpoint,
            "RCLONE_CONFIG": os.devnull,
            "AWS_CA_BUNDLE": "",
            "NO_PROXY": "*",
        }
        (step,) = (step for step in steps_of("s3.yml") if "upload.sh" in step.get("run", ""))
        self.env = PATH | filled(step["env"]) | self.overrides
        assert httpx.put(self.url, headers=SIGNED, trust_env=False).is_success

    def run(self, *lines):
        return self.project.run("sh", "-ec", "\n".join(lines), env=self.env)

    def get(self, name, headers=SIGNED):
        return httpx.get(f"{self.url}/{name}", headers=headers, trust_env=False)

    def names(self):
        return set(self.run("rclone lsf -R --files-only $BUCKET").out.splitlines())


@pytest.fixture
def bucket(project):
    program("rclone")
    need(all(map(find_spec, ["moto", "flask", "flask_cors"])), "moto's server in this Python")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with project.start(sys.executable, "-c", S3, **pipes) as server:
        try:
            yield Bucket(project, f"http://127.0.0.1:{int(server.stdout.readline())}")
        finally:
            server.kill()


@pytest.fixture
def cdn(bucket):
    """The origin of a cache like CloudFront, which ignores a request's query and its no-cache."""
    cache = {}

    class Handler(QuietFiles):
        def do_GET(self):
            name = re.sub("/$", "/index.html", self.path.partition("?")[0])[1:]
            response = cache.get(name) or bucket.get(name)
            if response.is_success and "no-cache" not in response.headers.get("Cache-Control", ""):
                cache[name] = response
            answer(response.status_code, response.content)(self)

    with serving(bucket.project.root, Handler) as origin:
        yield origin


def test_an_upload_that_is_cut_off_never_leaves_an_index_without_its_files(project, bucket):
    live, (*exports, lines) = Project(project / "live"), UPLOAD.split("\n", 2)
    live.config = project.configure(sitemap={"maxUrls": 4}, robots={}).config
    for number in (9, 3):
        project.routes(*pages("en", 3), *pages("de", number)).build("shrink=yes")
        sent = ""
        for line in lines.splitlines():
            sent += bucket.run("export RCLONE_VERBOSE=1", *exports, line).text
            bucket.run("rclone sync --checksum --exclude '.uploaded*' $BUCKET live/site")
            live.assert_indexes_whole()
            assert ("robots.txt" in live.files()) <= ("sitemap.xml" in live.files())
        assert live.files() == project.files()
        assert (number == 9) == ("sitemap-en.xml" in sent), "only what changed is uploaded"


def test_the_upload_deletes_only_its_own_files_and_keeps_pages_readable(built_site, bucket):
    def status(name):
        return bucket.get(name, headers={}).status_code

    upload = UPLOAD.replace("ACL=bucket-owner-full-control", "ACL=public-read")
    foreign = ["uploads/a.pdf", ".well-known/security.txt", "blog/sitemap.xml"]
    for name in foreign:
        built_site.write(f"theirs/{name}", "theirs")
    bucket.run("rclone copy theirs $BUCKET --s3-acl public-read --s3-no-check-bucket")
    built_site.html("a.html", "old page.html").build()
    (built_site / "site/link.html").symlink_to("a.html")
    bucket.run(upload)
    (built_site / "site/old page.html").unlink()
    for _ in range(2):
        bucket.run(upload)
    assert {status(name) for name in [*foreign, "a.html", "link.html", "sitemap.xml"]} == {200}
    assert (status("old page.html"), status(".uploaded-3f1c9a7e")) == (404, 403)


def test_requests_are_signed_for_the_buckets_region(bucket):
    bucket.run("rclone lsf --dump auth $BUCKET").says("/eu-west-1/s3/aws4_request")


def test_only_the_upload_sees_the_secrets():
    steps = [step for name in WORKFLOWS for step in steps_of(name)]
    assert [step["run"] for step in steps if "secrets." in str(step)] == ["sh -e upload.sh"]


def test_the_workflows_are_valid(project):
    files = [project.write(name, code) for name, code in WORKFLOWS.items()]
    assert len(files) == 4
    project.run(program("check-jsonschema"), "--builtin-schema", "github-workflows", *files)


class Repository:
    """A site's repository with the manual's files, whose jobs each run in a fresh clone."""

    def __init__(self, folder, servers, origin=None):
        self.www, self._clones = folder / "www", (folder / str(number) for number in count())
        self.www.mkdir()
        self.host = servers(self.www)
        self.origin, self.source = origin or self.host.origin, Project(folder / "source")
        self.source.configure(origin=self.origin, routes=None)

    def add_manual(self):
        manual = tomllib.loads(block(MANUAL, "toml"))["build"]
        manual["indexNow"]["endpoint"] = self.host.origin
        sitemap = {f"build.sitemap.{key}": value for key, value in manual.pop("sitemap").items()}
        self.source.set({f"build.{key}": value for key, value in manual.items()} | sitemap)
        for file, _, code in blocks(text_of(MANUAL)):
            if file not in ("", "dodo.py"):
                self.source.write(file, code)
        return self

    def clone(self):
        self.job = Project(next(self._clones))
        ignored = shutil.ignore_patterns(".pagedeck")
        shutil.copytree(self.source.root, self.job.root, ignore=ignored, dirs_exist_ok=True)
        self.job.config = self.source.config
        self.host.posts.clear()
        return self.job

    def publish(self, folder="site"):
        shutil.rmtree(self.www)
        shutil.copytree(self.job / folder, self.www)

    def run_workflow(self, name, words="", overrides=None):
        """The tests' own environment stands in for the steps that install."""
        job, artifact = self.clone(), None
        for step in steps_of(name):
            action, line = step.get("uses", ""), step.get("run", "")
            if action.startswith("actions/upload-pages-artifact"):
                artifact = step["with"]["path"]
            elif action.startswith("actions/deploy-pages"):
                self.publish(artifact)
            elif line and " install " not in line:
                env = PATH | {"GITHUB_STEP_SUMMARY": "summary.md"}
                env |= filled(step.get("env", {}), words) | (overrides or {})
                job.run("bash", "-ec", line, env=env)

    def dates(self):
        index = self.job.config["build"]["sitemap"].get("index", "sitemap.xml")
        urls = (url for name in self.job.children(index) for url in self.job.xml(name))
        return {url[0].text.removeprefix(self.origin): url.findtext("{*}lastmod") for url in urls}

    def sent(self):
        return {
            url.removeprefix(self.origin) for post in self.host.posts for url in post["urlList"]
        }

    def assert_only_this_is_dated_and_sent(self, path):
        assert {each for each, date in self.dates().items() if date} == self.sent() == {path}


@pytest.fixture
def repository(tmp_path, servers):
    found = Repository(tmp_path, servers).add_manual()
    found.source.html({name: page(body=name) for name in ("en/a.html", "de/a.html", "de/b.html")})
    return found


EDIT = {"de/b.html": page(body="New")}


def test_github_pages_and_a_pull_request(repository):
    repository.run_workflow("pages.yml", words="history=fresh")
    repository.source.html(EDIT)
    repository.run_workflow("pull-request.yml")
    summary = (repository.job / "summary.md").read_text()
    assert re.findall(r"/(?:en|de)/\w\.html", summary) == ["/de/b.html"]
    assert repository.sent() == set()
    repository.run_workflow("pages.yml")
    repository.assert_only_this_is_dated_and_sent("/de/b.html")


RUN_PLUGIN = """
import { execFileSync } from "node:child_process";
const plugin = await import(process.argv[1]);
await plugin.onSuccess({ utils: { run: async (file, words) => execFileSync(file, words) } });
"""


def test_netlify(repository):
    netlify = tomllib.loads(file_in(MANUAL, "netlify.toml"))
    (plugin,) = netlify["context"]["production"]["plugins"]

    def deploy(words=""):
        job = repository.clone()
        job.run("bash", "-c", netlify["build"]["command"], env=PATH | {"WORDS": words})
        repository.publish(netlify["build"]["publish"])
        assert (job / plugin["package"]).with_name("manifest.yml").exists()
        job.run(
            program("node"), "--input-type=module", "-e", RUN_PLUGIN, plugin["package"], env=PATH
        )

    repository.source.set({"build.hosting": "netlify"})
    deploy("history=fresh")
    repository.source.html(EDIT)
    preview = netlify["context"]["deploy-preview"]["command"]
    repository.clone().run("bash", "-c", preview, env=PATH).says("1 redated")
    deploy()
    repository.assert_only_this_is_dated_and_sent("/de/b.html")


def test_a_hosts_build_command_and_a_notify_without_a_build(repository):
    repository.run_workflow("pages.yml", words="history=fresh")
    repository.source.html(EDIT)
    job = repository.clone()
    job.run("sh", "-ec", block(MANUAL, "sh", 1).rpartition("/bin/")[2], env=PATH)
    repository.publish()
    repository.clone().doit("notify")
    repository.job = job
    repository.assert_only_this_is_dated_and_sent("/de/b.html")


def test_a_preview_with_its_own_origin_differs_by_the_edit_alone(repository):
    repository.run_workflow("pages.yml", words="history=fresh")
    job = repository.clone().html(EDIT)
    job.write("dodo.py", file_in(MANUAL, "dodo.py").replace(ORIGIN, repository.origin))
    script = block(MANUAL, "sh", -1).replace(ORIGIN, repository.origin)
    env = PATH | {"PREVIEW_URL": "https://preview.example"}
    job.run("sh", "-ec", f"{script.strip()} --json > diff.json", env=env)
    found = json.loads((job / "diff.json").read_text())
    assert {kind: len(found[kind]) for kind in ("added", "removed", "moved", "relinked")} == {
        "added": 0,
        "removed": 0,
        "moved": 0,
        "relinked": 0,
    }
    assert [each["url"].split("/", 3)[3] for each in found["redated"]] == ["de/b.html"]


def test_the_nightly_job_of_a_shop(tmp_path, servers):
    program("rclone"), program("sqlite3")
    shop = Repository(tmp_path, servers).add_manual()
    shop.source.set({"build.routes": "config/routes.csv"})
    for text, words in (("Old", " history=fresh"), ("New", "")):
        job = shop.clone()
        with closing(sqlite3.connect(job / "shop.db")) as db, db:
            db.execute("create table products (locale, path, sku, description)")
            rows = [("en", "/tea", 1, "Tea"), ("de", "/tee", 1, text)]
            db.executemany("insert into products values (?, ?, ?, ?)", rows)
        script = file_in(MANUAL, "nightly.sh").replace("--continue", f"--continue{words}")
        job.run("sh", "-c", script, env=PATH | {"BUCKET": str(shop.www)})
    shop.assert_only_this_is_dated_and_sent("/de/tee")


def test_the_s3_workflow_on_a_real_site_behind_a_cache(tmp_path, servers, bucket, cdn):
    repository, real = Repository(tmp_path, servers, cdn), data("sites/starlight")
    source = repository.source
    shutil.rmtree(source.root)
    for file in filter(os.path.isfile, real.rglob("*")):
        content = file.read_bytes().replace(ORIGIN.encode(), cdn.encode())
        source.write(f"site/{file.relative_to(real)}", content)
    bucket.run(f"rclone copy {source / 'site'} $BUCKET --s3-no-check-bucket")
    source.init(cdn)
    repository.add_manual()
    index = source.config["build"]["sitemap"]["index"].removesuffix(".xml")
    source.write("upload.sh", UPLOAD.replace("index=sitemap", f"index={index}"))

    def deploy():
        """Return the pages that have this deployment's date, and the history's parts."""
        before = repository.dates() if parts else {}
        clock = {"SOURCE_DATE_EPOCH": str(next(times))}
        repository.run_workflow("s3.yml", overrides=bucket.overrides | clock)
        parts.append({name for name in repository.job.files() if name.endswith(".gz")})
        assert {name for name in bucket.names() if name.endswith(".gz")} == set().union(*parts[-2:])
        return {path for path, date in repository.dates().items() if date != before.get(path)}

    def edit(path):
        file = source / f"site{path}index.html"
        file.write_text(
            re.sub("(<main.*?<p>)", r"\1Revised. ", file.read_text(), count=1, flags=re.S)
        )

    parts, times = [], count(1_750_000_000, 4 * 86400)
    assert (deploy(), len(repository.dates()), repository.sent()) == (set(), 49, set())
    for path in ("/de/about/", "/guide/install/"):
        edit(path)
        assert deploy() == repository.sent() == {path}
    assert deploy() == repository.sent() == set()
    shutil.rmtree(source / "site/de/impressum")
    assert (deploy(), repository.sent()) == (set(), {"/de/impressum/"})
    assert bucket.get("de/impressum/index.html").status_code == 404
