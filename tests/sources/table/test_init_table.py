"""`init` writes the config for a table."""

import shlex
import tomllib

import pytest

from examples import PATH, block, file_in
from harness import ORIGIN


def init(project, text, *options, code=0, file="routes.csv", origin=ORIGIN):
    (project / "dodo.py").unlink()
    (project / "config/pagedeck.toml").unlink(missing_ok=True)
    project.write(file, text.replace("@", ORIGIN))
    return project.tool(
        "init", file, "--origin", origin, "--pattern", "suffix", *options, code=code
    )


def config_of(project):
    return tomllib.loads((project / "config/pagedeck.toml").read_text())


@pytest.mark.parametrize(
    ("text", "locales"),
    [
        ("locale,path\nde,/a\n", {"de": {}}),
        ("locale,url\nen,@/a\npt_BR,@/br/a\n", {"en": {"prefix": ""}, "pt_BR": {"prefix": "/br"}}),
        ("id,en,de\n1,/a,/de/b\n", {"en": {"prefix": ""}, "de": {}}),
        ("en,el\n@/a,@/b\n", {"en": {"prefix": ""}, "el": {"prefix": ""}}),
        ("en,fi\n@/v1/en/a,@/v1/fi/a\n", {c: {"prefix": f"/v1/{c}"} for c in ("en", "fi")}),
        ("locale,url\nen,@/en/a\nfil,@/fil/a\n", {"en": {}, "fil": {}}),
        (
            "en-us,en-gb,de\n@/a,@/a,https://example.de/b\n",
            {"en-us": {"hreflang": ["en-US", "en-GB"]}, "de": {"domain": "example.de"}},
        ),
        (
            "url\n@/\n@/en/\n@/de/\n@/de/it/\n",
            {"picker": {"prefix": "", "hreflang": "x-default"}, "de": {}, "en": {}},
        ),
        (
            "url\n@/ch/fr/a\n@/ch/de/a\n",
            {c: {"prefix": f"/ch/{c}", "hreflang": f"{c}-CH"} for c in ("de", "fr")},
        ),
    ],
)
def test_the_table_settles_its_locales(project, text, locales):
    init(project, text)
    assert config_of(project)["locales"] == locales
    assert project.site().faults == []


@pytest.mark.parametrize(
    ("text", "doubt", "proposal"),
    [
        ("locale,path\nen,/a\nde,/b\n", "do not show each locale's prefix", "en=/en,de=/de"),
        ("url\n@/a\n@/de/a\n", f"pages at {ORIGIN}/ is not given", "en=/,de=/de"),
        ("url\n@/uk/a\n@/de/a\n", f"that {ORIGIN}/uk/ is in uk", "de=/de,uk=/uk"),
        (
            "url\n@/de/a\nhttps://example.fr/a\n",
            "https://example.fr/ is not given",
            "de=/de,fr=https://example.fr",
        ),
        ("en,jp\n@/a,@/jp/a\n", "'jp' is not a language's tag", "en=/,ja=/jp"),
        ("locale,path\ndefault,/a\n", "'default' is not a language's tag", "en=/"),
        ("Handle,Image Src\npot,@/a.jpg\n", "is not given", "en=/"),
    ],
)
def test_it_asks_and_its_command_then_works(project, text, doubt, proposal):
    command = shlex.split(init(project, text, code=3).says(doubt).err.splitlines()[-1])
    assert command[-2:] == ["--locales", proposal]
    assert not (project / "dodo.py").exists()
    project.tool(*command[1:])
    project.doit("--continue").says("0 errors")


def test_it_obeys_locales_and_keeps_the_tables_codes(project):
    text = "locale,path\nen,/a\ncat,/a\ndeutsch,/a\n"
    init(project, text, "--locales", "en-GB=/,ca=/ca,de=/deutsch")
    assert config_of(project)["locales"] == {
        "en": {"prefix": "", "hreflang": "en-GB"},
        "cat": {"prefix": "/ca", "hreflang": "ca"},
        "deutsch": {"hreflang": "de"},
    }


def test_settings_come_from_the_columns(project):
    text = (
        '{"en": "@/shop", "de": "@/shop/de", "x-default": "@/shop", "lastmod": 1519002360}\n'
        '{"de": "@/shop/de/b", "images": ["/b.jpg"], "videos": null}\n'
    )
    init(project, text, file="routes.jsonl", origin=f"{ORIGIN}/shop").says("Locale de: 2 pages")
    assert config_of(project)["build"] == {
        "outDir": "site",
        "origin": ORIGIN,
        "base": "/shop",
        "routes": "routes.jsonl",
        "xDefault": "en",
        "trailingSlash": "never",
        "sitemap": {"pattern": "suffix", "lastmod": "declared", "images": True},
    }
    assert sorted(project.listed()) == ["/shop", "/shop/de", "/shop/de/b"]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("routes.csv", "url\nhttps://www.example.com/\n", "Most are at https://www.example.com"),
        ("routes.csv", "url\n", "routes.csv: has no pages"),
        ("routes.csv", "ID,SKU,Name\n1,a,A\n", "routes.csv: has no `url` column"),
        ("routes.xlsx", "PK", "routes.xlsx: is neither a folder nor a table"),
    ],
)
def test_a_table_that_cannot_be_used(project, file, text, message):
    init(project, text, code=3, file=file).says(message)
    assert not (project / "dodo.py").exists()


def test_it_says_which_rows_the_build_will_stop_on(project):
    result = init(project, "url\n@/de/a\nhttp://example.com/de/b\n", "--locales", "de=/de")
    result.says("The build will stop on this", "line 3: 'http://example.com/de/b' is outside")


def test_the_manuals_example(project):
    (project / "dodo.py").unlink()
    (project / "config/pagedeck.toml").unlink()
    project.write("routes.csv", file_in("docs/routes.md", "routes.csv"))
    project.run("bash", "-ec", block("docs/routes.md", "sh"), env=PATH).says("4 URLs", "0 errors")
    assert project.entries()[f"{ORIGIN}/prices"]["de"] == f"{ORIGIN}/de/preise"
