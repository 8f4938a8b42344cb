"""The pure core, called directly: pages, listings, shards, signatures and reasons."""

import json
from datetime import UTC, datetime

import pytest
import tomli_w
from msgspec import convert

from pagedeck_tasks.base.store import Store
from pagedeck_tasks.build.build import Build
from pagedeck_tasks.config.load import parse_config
from pagedeck_tasks.pages.listing import list_pages
from pagedeck_tasks.pages.model import Extras, Omission, Omit, Pages, SourceLocations
from pagedeck_tasks.plan.plan import Snapshot, render
from pagedeck_tasks.sources.sources import Sources
from pagedeck_tasks.state.delta import compare
from pagedeck_tasks.state.lastmod import StoredDates
from pagedeck_tasks.state.snapshot import SnapshotState
from pagedeck_tasks.survey.reasons import Reasons

from harness import ORIGIN


def config(de=(), sitemap=(), **build):
    sitemap = {"pattern": "suffix", **dict(sitemap)}
    build = {"outDir": "site", "origin": ORIGIN, "routes": "r.csv", "sitemap": sitemap} | build
    settings = {"build": build, "locales": {"en": {}, "de": dict(de)}}
    return parse_config(tomli_w.dumps(settings).encode(), "config.toml", "/nowhere")


def pages(*paths, **more):
    """A path may be given as `key=path`."""
    by_key = {path.partition("=")[0]: path.rpartition("=")[2] for path in paths}
    return Pages(
        by_key, [SourceLocations(list(by_key.values()), range(2, len(paths) + 2), "line")], **more
    )


def built(en, de, **settings):
    loaded, store = config(**settings), Store("/nowhere", read_only=True)
    sources = Sources(loaded, store, None, "", parallel=False)
    sources.pages = {"en": en, "de": de}
    return Build(sources, StoredDates(loaded, store), None)


def reasons_of(old, new):
    stored = convert(json.loads(json.dumps(old.plan.snapshot)), Snapshot)
    delta = compare(SnapshotState(new.config, stored, old.blobs), new.state)
    return list(map(str, Reasons(new, delta, datetime.now(UTC), stored).of("de", False)))


def test_merged_pages_take_the_second_sources_key_and_extras_and_either_omission():
    noindex = {"/a": Omission(Omit.NOINDEX)}
    first = pages("/a", "/b", omissions=noindex, extras={"/b": Extras("2020-01-01")})
    second = pages("k=/b", "/c", extras={"/b": Extras("2021-01-01")})
    merged = first.merged(second)
    assert merged.paths == {"/a": "/a", "k": "/b", "/c": "/c"}
    assert (merged.omissions, merged.extras) == (noindex, second.extras)
    assert [merged.place(path) for path in ("/a", "/b", "/c")] == ["line 2", "line 2", "line 3"]


@pytest.mark.parametrize(
    ("asked", "found"),
    [("/a", "/a/"), ("/a/index.html", "/a/"), ("/a.html", "/a.html"), ("/b/", "/b.html")],
)
def test_a_built_page_is_found_at_each_address_of_its_file(asked, found):
    files = SourceLocations(["/a/", "/b.html"], ["site/de/a/index.html", "site/de/b.html"])
    assert Pages({}, [files]).find(config().locales["de"], asked) == found


def test_a_fallback_copy_has_its_originals_extras_and_omission():
    date, noindex = {"/a": Extras("2020-01-01")}, {"/b": Omission(Omit.NOINDEX)}
    english = pages("/a", "/b", "k=/c", extras=date, omissions=noindex)
    german = list_pages(config({"fallback": "en"}), {"en": english, "de": pages("k=/d")})["de"]
    assert (german.paths, german.extras) == ({"/a": "/a", "k": "/d"}, date)
    assert german.omissions == {"/b": Omission(Omit.NOINDEX, original_locale="en")}


@pytest.mark.parametrize("max_urls", [1, 2, 50])
def test_a_shards_size_is_known_before_it_is_rendered(max_urls):
    english = pages("/q&a", "k=/it's", "/alone", extras={"/q&a": Extras("2020-01-01")})
    planned = built(english, pages("/q&a", "k=/x"), sitemap={"maxUrls": max_urls}).plan
    for shard in (*planned.shards["en"], *planned.shards["de"]):
        assert shard.size == len(b"".join(render(shard)))


BEFORE = pages("/a", "k=/b"), pages("k=/c", "/d")
DATED = pages("k=/c", "/d", extras={"/d": Extras("2020-01-01")})


@pytest.mark.parametrize(
    ("en", "de", "settings", "digests", "reasons"),
    [
        (pages("j=/b", "/a"), pages("/d", "j=/c"), {}, [], []),
        (pages("/z", "k=/b"), BEFORE[1], {}, [], []),
        (*BEFORE, {"sitemap": {"maxUrls": 9}}, [], []),
        (BEFORE[0], pages("k=/c"), {}, ["routes"], ["1 page removed in locale de: /d"]),
        (
            pages("/a", "k=/z"),
            BEFORE[1],
            {},
            ["co_routed"],
            ["1 page moved in locale en: /b -> /z"],
        ),
        (
            *(BEFORE[0], DATED, {}, ["routes"]),
            ["1 page with another lastmod in locale de: /d (none -> 2020-01-01)"],
        ),
        (*BEFORE, {"xDefault": "en"}, ["co_routed"], ['build.xDefault changed from unset to "en"']),
        (*BEFORE, {"outDir": "x"}, ["settings"], ['build.outDir changed from "site" to "x"']),
    ],
)
def test_a_digest_moves_exactly_when_there_is_a_reason(en, de, settings, digests, reasons):
    old, new = built(*BEFORE), built(en, de, **settings)
    was, now = old.plan.signature("de")._asdict(), new.plan.signature("de")._asdict()
    assert [name for name in was if was[name] != now[name]] == digests + ["shards"] * bool(digests)
    assert reasons_of(old, new) == reasons


def test_a_reason_names_only_the_rule_behind_the_change():
    rules = [{"from": "/d", "to": "/"}, {"from": "/elsewhere", "to": "/"}]
    assert reasons_of(built(*BEFORE), built(*BEFORE, routing={"redirects": rules})) == [
        "1 page removed in locale de: /d (now a redirect source)",
        "build.routing.redirects changed: added /d in all",
    ]
