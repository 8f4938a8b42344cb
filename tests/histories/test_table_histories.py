"""The law, under random histories: the files of a first build, and no needless work."""

import gzip
import os
import random
import shutil
from datetime import UTC, datetime

import pytest

from harness import edit_in_secret, seeds
from model import Model, Page

CODES = ["de", "en", "fr", "ja"]
PATHS = ["/", "/a", "/a-b", "/q&a", "/café", "/blog/x", "/blog/y", "/blog/old/z", "/drafts/d"]
KEYS = ["one", "two", "three"]
DATES = ["", "2020-01-01", "2021-02-03T04:05:06Z"]
SITEMAP_SETTINGS = {
    "pattern": ["suffix", "directory"],
    "maxUrls": [1, 2, 4, 50],
    "gzip": [False, True],
    "lastmod": [None, "declared", "content", "content"],
    "sections": [{}, {"blog": "/blog/"}, {"blog": "/blog/", "old": "/blog/old/"}],
}
STEPS = 30
# On both sides of each threshold: a locale's pages, how many go, their folder, and the verdict.
LOSSES = [
    (4, 4, "/", False),
    (5, 5, "/", True),
    (6, 5, "/", False),
    (20, 9, "/", False),
    (39, 10, "/", True),
    (40, 10, "/", False),
    (40, 9, "/shop/", False),
    (40, 10, "/shop/", True),
]


class History:
    def __init__(self, project, seed):
        self.project, self.random = project, random.Random(seed)
        self.model = Model({code: {} for code in CODES[:3]})
        self.built = {}  # each locale's files, as doit last saw them succeed
        self.clock = 1_700_000_000
        for _ in range(16):
            self.add_page()
        for name, values in SITEMAP_SETTINGS.items():
            self.model.sitemap[name] = self.pick(values)

    def pick(self, options):
        return self.random.choice(list(options))

    def play(self):
        edits = [self.add_page, self.change_page, self.change_locale, self.change_setting]
        events = [self.tamper, self.lose_state, self.run_alone, self.fail, self.stamp, self.stamp]
        events += [self.break_export, self.move_out_dir]
        self.verify()
        for _ in range(STEPS):
            if self.random.random() < 0.35:
                self.pick(events)()
            else:
                for edit in self.random.choices(edits, [3, 4, 2, 3], k=self.pick([1, 1, 2])):
                    edit()
            self.verify()
        self.project.doit("check")

    # Edits of the model

    def free_path(self, code):
        used = {page.path for (each, _), page in self.model.pages.items() if each == code}
        return self.pick([path for path in PATHS if path not in used] or [None])

    def add_page(self):
        code = self.pick(self.model.locales)
        if path := self.free_path(code):
            key = self.pick([path, path, *KEYS[: self.pick([0, 3])]])
            self.model.pages.setdefault((code, key), Page(path, lastmod=self.pick(DATES)))

    def change_page(self):
        model = self.model
        if not model.pages:
            return
        code, key = which = self.pick(model.pages)
        page = model.pages[which]
        # The guard refuses the loss of a home page.
        losing = [] if page.path == "/" else ["remove", "move", "noindex", "404"]
        match self.pick(["rekey", "date", "edit", *losing]):
            case "remove":
                del model.pages[which]
            case "move":
                old, page.path = page.path, self.free_path(code) or page.path
                # From / to /a could be a move or a new prefix, and docs/dates.md dates them apart.
                if page.path != old and "/" in (old, page.path):
                    page.digest += "!"
            case "rekey" if (code, key := self.pick(KEYS)) not in model.pages:
                model.pages[code, key] = model.pages.pop(which)
            case "noindex":
                page.noindex = not page.noindex
            case "date":
                page.lastmod = self.pick(DATES)
            case "edit":
                page.digest += "!"
            case "404":
                model.not_found = None if model.not_found == which else which

    def change_locale(self):
        locales, code = self.model.locales, self.pick(CODES)
        match (
            self.pick(["drop", "rename", "domain", "fallback", "fallback"])
            if code in locales
            else "add"
        ):
            case "add":
                locales[code] = {}
            case "drop" if len(locales) > 1:
                del locales[code]
                self.model.pages = {at: p for at, p in self.model.pages.items() if at[0] != code}
                for table in locales.values():
                    table["fallback"] = (
                        None if table.get("fallback") == code else table.get("fallback")
                    )
            case "rename" if not any(table.get("fallback") for table in locales.values()):
                new = self.pick([each for each in CODES if each not in locales] or [code])
                locales[new] = locales.pop(code)
                pages = self.model.pages.items()
                self.model.pages = {(new if c == code else c, k): page for (c, k), page in pages}
            case "domain":
                locales[code]["domain"] = self.pick([None, "example.de", "example.jp"])
            case "fallback":  # only to an earlier code, so never in a cycle
                locales[code]["fallback"] = self.pick([None, *(c for c in locales if c < code)])

    def change_setting(self):
        site = {
            "host": ["example.com", "example.org"],
            "base": ["", "/docs"],
            "x_default": [None, *self.model.locales],
            "exclude": [None, "/drafts/", "/blog/"],
        }
        name = self.pick([*site, *SITEMAP_SETTINGS])
        if name in site:
            setattr(self.model, name, self.pick(site[name]))
        else:
            self.model.sitemap[name] = self.pick(SITEMAP_SETTINGS[name])

    # Events between builds

    def tamper(self):
        code = self.pick(self.built)
        path = self.project / "site" / self.pick(sorted(self.built.pop(code)))
        self.pick([os.unlink, edit_in_secret, lambda path: os.truncate(path, 60)])(path)

    def lose_state(self):
        shutil.rmtree(self.project / ".pagedeck")
        self.built = {}

    def run_alone(self):
        self.add_page()
        self.change_page()
        self.save()
        code = self.pick(self.model.locales)
        self.project.doit(f"sitemap:{code}")
        self.project.assert_indexes_whole()
        self.built[code] = self.model.files_by_locale()[code]

    def fail(self):
        code = self.pick(self.model.locales)
        self.change_page()
        self.save((code, "/bad#row"))
        assert self.project.fail().failed == {code}
        self.project.assert_indexes_whole()
        self.built = self.model.files_by_locale()
        del self.built[code]

    def stamp(self):
        self.clock += 86_400
        prune = self.pick([False, False, True])
        clock = {"SOURCE_DATE_EPOCH": str(self.clock)}
        self.project.doit("stamp", *["prune=yes"] * prune, env=clock)
        self.model.stamp(f"{datetime.fromtimestamp(self.clock, UTC):%Y-%m-%dT%H:%M:%SZ}", prune)

    def break_export(self):
        self.lose_rows(self.pick(self.model.locales), *self.pick(LOSSES)[:3])

    def lose_rows(self, code, size, lost, folder):
        """Give a locale `size` pages, and lose some or all. Return whether that is refused."""
        model, original = self.model, dict(self.model.pages)
        missing = size - sum(each == code for each, _ in model.guarded()["pages"])
        paths = [f"{folder if at < lost else '/'}p{at}" for at in range(missing)]
        model.pages |= {(code, path): Page(path) for path in paths}
        self.verify()
        guarded = model.guarded()
        gone = {(code, path) for path in paths[:lost]}
        gone |= {at for at in original if at[0] == code and lost == size}
        model.pages = {at: page for at, page in model.pages.items() if at not in gone}
        is_empty, is_mass_loss = not any(model.listings().values()), model.is_mass_loss(guarded)
        if is_empty and model.pages:
            self.refused("the site: would list no page at all", "Each page is ")
        elif is_mass_loss:
            self.refused("would lose ", "which looks like a broken export", "shrink=")
        elif is_empty:
            self.refused("the site: would list no page at all", "the export came back empty")
        else:
            self.verify()
        if is_mass_loss and not is_empty and self.pick([True, False]):
            self.verify(f"shrink={code}")
        is_for_good = not is_empty and self.pick([True, False])
        model.pages = {at: p for at, p in original.items() if not (is_for_good and at in gone)}
        self.verify("shrink=yes")
        return is_empty or is_mass_loss

    def refused(self, *phrases):
        self.save()
        before = self.project.files(".")
        self.project.doit("--continue", "stamp", "sitemap", code=2).says(*phrases)
        after = self.project.files(".")
        changed = {name for name in {*before, *after} if before.get(name) != after.get(name)}
        assert {name for name in changed if not name.startswith(".pagedeck")} == set()
        self.built = None

    def move_out_dir(self):
        before = self.project.files()
        self.project.set({"build.outDir": "next"}).build()
        assert self.project.files() == before
        assert self.project.files("next").keys() == before.keys()
        shutil.rmtree(self.project / "next")
        self.built = {}

    # The product beside the model

    def save(self, *more_rows):
        model = self.model
        model.x_default = model.x_default if model.x_default in model.locales else None
        model.not_found = model.not_found if model.not_found in model.pages else None
        missing = [model.not_found] if model.not_found else []
        self.project.configure(
            model.locales,
            model.sitemap,
            origin=f"https://{model.host}",
            base=model.base,
            xDefault=model.x_default,
            exclude=[model.exclude] if model.exclude else None,
            routing={
                "notFound": [{"locale": at[0], "path": model.pages[at].path} for at in missing]
            },
        )
        rows = [
            (
                code,
                page.path,
                "" if key == page.path else key,
                page.noindex,
                page.lastmod,
                page.digest,
            )
            for (code, key), page in model.pages.items()
        ]
        self.random.shuffle(rows)
        self.project.routes(*rows, *more_rows, columns="locale,path,key,noindex,lastmod,digest")

    def verify(self, *arguments):
        while not any(map(self.model.listed, self.model.locales)):
            self.model.exclude = None
            self.add_page()
        self.save()
        before, identities = self.project.files(), self.project.identities()
        ran = self.project.build(*arguments).ran
        after, by_locale = self.project.files(), self.model.files_by_locale()
        children = {name: text for files in by_locale.values() for name, text in files.items()}
        texts = {
            n: (gzip.decompress(c) if n.endswith(".gz") else c).decode() for n, c in after.items()
        }
        assert texts == children | self.model.indexes(), "the law is broken"
        # After a refusal, doit runs every locale that it has seen fail.
        if self.built is not None:
            assert ran == {c for c, files in by_locale.items() if self.built.get(c) != files}
        now = self.project.identities()
        assert all(now[n] == identities[n] for n in children if before.get(n) == after[n])
        self.built = by_locale


@pytest.mark.parametrize("seed", seeds(6))
def test_random_history(project, seed):
    History(project, seed).play()


def history_of(project, pages, **sitemap):
    history = History(project, 0)
    history.model = Model({code: {} for code, _ in pages}, pages)
    history.model.sitemap |= sitemap
    return history


@pytest.mark.parametrize(("size", "lost", "folder", "is_refused"), LOSSES)
def test_each_threshold_of_the_guard(project, size, lost, folder, is_refused):
    history = history_of(project, {("de", "/a"): Page("/a"), ("en", "/b"): Page("/b")})
    assert history.lose_rows("de", size, lost, folder) == is_refused


@pytest.mark.parametrize("size", [4, 5])
@pytest.mark.parametrize("others", [{}, {("en", "/b"): Page("/b", noindex=True)}])
def test_the_loss_of_every_page_is_always_refused(project, size, others):
    history = history_of(project, {("de", "/a"): Page("/a"), **others})
    assert history.lose_rows("de", size, size, "/")


def test_a_renamed_locale_keeps_its_dates_and_a_moved_page_does_not(project):
    stays, moves = Page("/a", lastmod="2020-01-01"), Page("/b", lastmod="2020-01-01")
    history = history_of(project, {("de", "one"): stays, ("de", "two"): moves}, lastmod="content")
    history.verify()
    history.stamp()
    stays.lastmod, moves.lastmod, moves.path = "", "", "/c"
    history.model.locales = {"fr": {}}
    history.model.pages = {("fr", "one"): stays, ("fr", "two"): moves}
    history.verify()
    history.stamp()
    history.verify()
    assert [history.model.date("fr", page) for page in (stays, moves)] == ["2020-01-01", ""]


@pytest.mark.parametrize(
    "breakage",
    [
        "from pagedeck_tasks.plan.parts import Piece; Piece.links = 0",
        "from pagedeck_tasks.plan.parts import Piece; Piece.routes = 0",
        "DOIT_CONFIG['check_file_uptodate'].check_modified = lambda *_: False",
    ],
    ids=["links", "paths", "doit-decides"],
)
def test_a_broken_signature_is_caught(project, breakage):
    project.dodo(breakage)
    with pytest.raises(AssertionError, match="the law is broken"):
        for seed in range(6):
            project.doit("clean")
            (project / "config/lastmod.toml").unlink(missing_ok=True)
            History(project, seed).play()
