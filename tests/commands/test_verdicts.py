"""Details of what `check` and `audit` report."""

import pytest

from harness import ORIGIN, pages
from servers import audit, found


@pytest.mark.parametrize(("built", "named"), [(6, 5), (5, 1)])
def test_entries_without_a_file_are_one_finding_once_they_are_half(project, built, named):
    project.configure(["en"]).routes(*(f"{row}/" for row in pages("en", built + 5))).build()
    verdict = project.html(*(f"p{at}/index.html" for at in range(built))).findings()
    assert len(found(verdict, "no-page")) == named


def test_a_sitemap_that_was_never_fetched_has_no_size(project, server):
    bad = "sitemap-de.xml"
    index = server.folder / "sitemap.xml"
    index.write_text(index.read_text().replace(f"{ORIGIN}/sitemap-de.xml", bad))
    children = {each["url"]: each for each in audit(project, server)["children"]}
    assert [children[bad][name] for name in ("raw", "unique", "bytes")] == [0, 0, 0]
    assert children[f"{ORIGIN}/sitemap-en.xml"]["bytes"] == len(project.files()["sitemap-en.xml"])
