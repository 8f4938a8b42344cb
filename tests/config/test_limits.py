"""Past each limit, the refusal is quick and clear: tried under caps on memory and CPU time."""

import itertools
import os
import resource
from string import ascii_lowercase

import pytest

pytestmark = pytest.mark.fresh_process

MIB = 2**20


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (400 * MIB, 400 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def refused(project, message, code=1):
    project.build(code=code, preexec_fn=capped).says(message)
    assert not any(name.endswith(".xml") for name in os.listdir(project / "site"))


@pytest.fixture(autouse=True)
def tree(project):
    (project / "site").mkdir()


def sparse(project, name, start, size):
    os.truncate(project.write(name, start), size)


@pytest.mark.parametrize("name", ["routes.csv", "routes.jsonl"])
def test_a_line(project, name):
    sparse(project.set({"build.routes": name}), name, "locale,path\nen,/", 600 * MIB)
    refused(project, "has a line over the limit of 16 MiB")


def test_a_cell_that_never_closes(project):
    project.write("config/routes.csv", 'locale,path\nen,"/' + ("x" * 999 + "\n") * 20_000)
    refused(project, "line 2: opens a quote that is never closed, or has a cell over the limit")


def test_a_tables_size(project):
    sparse(project, "config/routes.csv", "locale,path\n", 4097 * MIB)
    refused(project, "is over the limit of 4,096 MiB")


def test_a_tables_rows(project):
    project.write("config/routes.csv", b"locale,path\n" + b"en,a\n" * 20_000_200)
    refused(project, "more than the limit of 20,000,000 rows")


def test_a_table_that_is_no_file(project):
    os.mkfifo(project / "config/routes.csv")
    refused(project, "is not a file")


def test_a_table_of_undeclared_locales(project):
    project.routes(*(f"x{at} /a" for at in range(300_000)))
    refused(project, "'x0' is not declared")


def test_a_table_of_nothing_but_faults(project):
    project.write("config/routes.csv", "locale,path\n" + "de,https://example.com/a\n" * 1_000_000)
    refused(project, "and 999,990 more faults")


def test_more_pages_than_memory(project):
    project.write("config/routes.csv", b"locale,path\n" + b"de,/abc\n" * 15_000_000)
    refused(project, "do not fit in memory")


def test_locales(project):
    codes = map("".join, itertools.product(ascii_lowercase, repeat=2))
    refused(project.configure(list(codes)[:501]), "declares 501 locales", code=3)


def test_the_most_locales_build(project):
    codes = [f"en-x-{at}" for at in range(500)]
    project.configure(codes).routes(*(f"{code} /a" for code in codes)).build(preexec_fn=capped)
    assert len(project.xml("sitemap-en-x-7.xml")[0]) == 501


def test_the_configs_size(project):
    sparse(project, "config/pagedeck.toml", "", 1024 * MIB)
    refused(project, "is over the limit of 16 MiB", code=3)


def test_a_pages_size(project):
    sparse(project.set({"build.routes": None}), "site/en/a.html", "<p>", 1024 * MIB)
    refused(project, "site/en/a.html: is over the limit of 128 MiB")


def test_title_rows(project):
    project.write("config/routes.csv", "Title\n" * 101 + "locale,path\nen,/a\n")
    refused(project, "within the first 101 lines")
    project.write("config/routes.csv", "Title\n" * 100 + "locale,path\nen,/a\n")
    project.build()


def test_an_index_past_its_cap(project):
    project.set({"build.sitemap.maxUrls": 1}).routes(*(f"de /{at}" for at in range(50_001)))
    refused(project, "would name 50,002 files, which is over the caps of an index")


def test_a_page_that_does_not_fit_in_memory(project):
    project.set({"build.routes": None}).write("site/en/a.html", "<p><b>" * 15_000_000)
    refused(project, "site/en/a.html: does not fit in memory")
