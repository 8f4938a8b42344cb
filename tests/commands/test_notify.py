"""IndexNow, with a loopback endpoint."""

import shutil

import pytest

from harness import ORIGIN, pages
from servers import answer

KEY = "0123-abcd"
ONLY_DIFF = pytest.mark.parametrize("site", ["diff"], indirect=True)


class Deployment:
    """Its changes are known from a history, or else from a diff with the deployed sitemaps."""

    def __init__(self, project, servers, store):
        self.has_history = store == "history"
        (project / "live").mkdir()
        self.project, self.host = project, servers(project / "live")
        self.engine = servers(project / "config")
        project.configure(indexNow={"key": KEY, "endpoint": f"{self.engine.origin}/indexnow"})

    def prepare(self, *rows, code=0):
        if self.has_history and not any(self.host.folder.iterdir()):
            self._start_history()
        diff = "diff", "--against", "deployed", "--via", self.host.origin
        self.build(*rows, tasks=() if self.has_history else diff, code=code)
        return self

    def _start_history(self):
        """The run that starts a history announces nothing, so one comes before the test's."""
        self.project.set({"build.history": "live"})
        self.build(tasks=["history=fresh"])
        self.deploy()

    def build(self, *rows, tasks=(), code=0):
        self.project.routes(*["en /first"] * self.has_history, *rows).build(*tasks, code=code)

    def deploy(self):
        shutil.copytree(self.project / "site", self.host.folder, dirs_exist_ok=True)
        return self

    def notify(self, *options, code=0):
        via = [] if self.has_history else ["--via", self.host.origin]
        return self.project.doit("notify", *via, *options, code=code)


@pytest.fixture(params=["history", "diff"])
def site(project, servers, request):
    return Deployment(project, servers, request.param)


def test_it_sends_what_has_changed_and_only_once(site):
    site.prepare("en /same", "en /gone", "de /moves").deploy().notify()
    site.prepare("en /same", "de /same", "de /moves/").deploy()
    site.notify("--header", "X-Pass: a=b").says("Sent 4 URLs of example.com: status 200, accepted")
    assert site.engine.posts[1] == {
        "host": "example.com",
        "key": KEY,
        "keyLocation": f"{ORIGIN}/{KEY}.txt",
        "urlList": [ORIGIN + path for path in ("/de/moves", "/de/moves/", "/de/same", "/en/gone")],
    }
    assert site.engine.headers[1]["Content-Type"] == "application/json; charset=utf-8"
    assert site.engine.headers[1]["X-Pass"] is None
    assert site.has_history or site.host.headers[-1]["X-Pass"] == "a=b"
    site.notify().says("nothing to send")
    assert len(site.engine.posts) == 2


def test_nothing_is_sent_before_this_build_is_deployed(site):
    no_files, old_files = "sitemap.xml: is missing", "sitemap-de.xml: is not this build's"
    if site.has_history:
        no_files = old_files = "does not hold the build that is in site"
    site.prepare("en /a", "de /a").notify(code=1).says(no_files)
    site.deploy().prepare("en /a", "de /a", "de /b")
    site.notify(code=1).says(old_files, "Nothing was sent")
    if site.has_history:
        site.deploy()  # Even a dry run takes the changes from the deployed history.
    site.notify("--dry-run").says("Would send", f"{ORIGIN}/de/b")
    assert site.engine.posts == []


def sent(site):
    return sorted(url.removeprefix(ORIGIN) for url in site.engine.posts[-1]["urlList"])


@ONLY_DIFF
def test_there_is_nothing_to_send_without_a_diff(site):
    site.project.routes("en /a").build()
    site.deploy().notify(code=1).says("has no diff to send")


@ONLY_DIFF
def test_a_failed_diff_and_a_repeated_job_lose_nothing(site):
    site.prepare("en /a", "de /a").deploy()
    site.host.planted["/sitemap-de.xml"] = answer(403)
    site.prepare("en /a", "de /a", code=1)
    site.host.planted.clear()
    site.prepare("en /a", "de /a").notify()
    assert sent(site) == ["/de/a", "/en/a"]


def test_urls_that_were_refused_go_with_the_next_deployment(site):
    site.engine.replies = [answer(429)]
    site.prepare("en /a").deploy().notify("--retries", "0", code=1)
    site.prepare("en /a", "en /b").deploy().notify()
    assert sent(site) == ["/en/a", "/en/b"]


@pytest.mark.parametrize("is_diffed", [True, False])
def test_a_change_that_never_went_live_is_not_sent(site, is_diffed):
    site.prepare("en /a", "en /b").deploy().notify()
    site.prepare("en /a", "en /c", "en /never")
    site.build("en /a", "en /b", "en /c")
    if is_diffed:
        site.prepare("en /a", "en /b", "en /c")
    site.deploy().notify()
    assert sent(site) == ["/en/c"]


def test_a_429_without_retry_after_means_a_long_pause(site):
    site.engine.replies = [answer(429)] * 3
    site.prepare("en /a").deploy().notify("--max-seconds", "4", code=1).says("budget ran out")
    assert len(site.engine.posts) == 1


def test_a_key_in_a_folder_does_not_cover_the_folders_own_name(site):
    site.project.set({"build.base": "/docs", "build.trailingSlash": "never", "locales.de": None})
    site.prepare("en /", "en /a").deploy().notify("--dry-run").says("Left out 1 URL", '/docs/a"')


@pytest.mark.parametrize("has_records", [True, False])
def test_no_files_file_is_a_document_or_stays_behind(built_site, has_records):
    index_now = {"key": KEY, "endpoint": "http://127.0.0.1/"}
    built_site.set({"build.documents": ["*.txt"], "build.indexNow": index_now})
    built_site.html("a.html", {"notes.txt": "notes.", "their-own-key.txt": "their-own-key"}).doit()
    if not has_records:
        shutil.rmtree(built_site / ".pagedeck")
    built_site.set({"build.indexNow.key": "another-key"}).doit()
    assert built_site.paths() == ["/a.html", "/notes.txt"]
    texts = [name for name in built_site.files() if name.endswith(".txt")]
    assert texts == ["another-key.txt", "notes.txt", "their-own-key.txt"]
    assert b"another-key" not in built_site.files()["sitemap.xml"]


@pytest.mark.parametrize(
    ("status", "meaning"),
    [(400, "malformed"), (403, "key file"), (422, "not of that host"), (429, "slow down")],
)
def test_a_refused_batch_is_explained_and_stays_unsent(site, status, meaning):
    site.engine.replies = [answer(status)]
    site.prepare("en /a", "de /a").deploy().notify("--retries", "0", code=1).says(meaning)
    site.notify().says("Sent 2 URLs")


def test_a_second_run_sends_only_what_is_left(site):
    site.engine.replies = [answer(202), answer(429, Retry_After=86_400)]
    site.prepare(*pages("en de", 5001)).deploy()
    site.notify(code=1).says("a pause of 86,400 seconds", "only the 2 URLs left")
    site.engine.replies = [answer(429, Retry_After=1)]
    site.notify()
    assert [len(post["urlList"]) for post in site.engine.posts] == [10_000, 2, 2, 2]


def test_each_tree_has_its_key_file_and_its_own_batch(site):
    project = site.project.set({"locales.de.domain": "example.de"})
    site.prepare("en /a", "de /a")
    assert project.files()[f"{KEY}.txt"] == project.files()[f"example.de/{KEY}.txt"] == KEY.encode()
    site.deploy().notify("--dry-run").says('"host": "example.com"', '"host": "example.de"')
    project.set({"build.history": None})
    for change in ({"build.indexNow.key": "another-key"}, {"build.indexNow": None}):
        project.set(change).build()
        project.assert_as_first_build()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("key", None, "key"),
        ("key", "../../x/y", "not an IndexNow key"),
        ("endpoint", None, "endpoint"),
    ],
)
@ONLY_DIFF
def test_refusals(site, name, value, message):
    site.project.set({f"build.indexNow.{name}": value}).build(code=3).says(message)
