"""A power cut can lose what was written, and keep the file's size and times."""

import os
import shutil

import pytest

from pagedeck_tasks.base import files as digests
from pagedeck_tasks.base.files import write_user_files


def test_no_stat_key_outlives_a_restart(tmp_path, monkeypatch):
    (tmp_path / "a").write_bytes(b"lost")
    known = digests.FileDigest("recorded", digests.stat_key((tmp_path / "a").stat(), 1 << 64))
    assert digests.verified([(str(tmp_path / "a"), known)]) == [known]
    monkeypatch.setattr(digests, "BOOT_ID", digests.BOOT_ID + 1)
    assert digests.verified([(str(tmp_path / "a"), known)]) == [None]


@pytest.mark.parametrize("number", [1, 50])
def test_the_users_files_are_on_disk_before_any_is_replaced(tmp_path, monkeypatch, number):
    events, replace = [], os.replace
    for name in ("sync", "fsync"):
        monkeypatch.setattr(os, name, lambda *_: events.append("sync"))
    monkeypatch.setattr(os, "replace", lambda *paths: events.append(replace(*paths) or "replace"))
    write_user_files(str(tmp_path), [(str(at), b"new") for at in range(number)])
    assert events == ["sync"] + ["replace"] * number


def test_pages_robots_txt_and_dates_are_synced(built_site):
    built_site.set({"build.head": {}, "build.robots": {}, "build.sitemap.lastmod": "content"})
    built_site.html("a.html").dodo("import os; os.fsync = lambda _: print('synced')")
    assert built_site.doit("stamp", "sitemap", "head").out.count("synced") == 3


@pytest.mark.parametrize("has_records", [True, False])
def test_zeroed_output_is_repaired_or_removed(project, has_records):
    index_now = {"key": "0123-abcd", "endpoint": "http://127.0.0.1/"}
    project.configure(sitemap={"maxUrls": 1}, indexNow=index_now).routes("en /a", "en /b").build()
    for name, data in project.files().items():
        project.write(f"site/{name}", bytes(len(data)))
    if not has_records:
        shutil.rmtree(project / ".pagedeck")
    project.routes("en /a").build()
    project.assert_as_first_build()
