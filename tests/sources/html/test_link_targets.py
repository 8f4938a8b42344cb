"""A link's target is part of a page's content, and the way that it is written is not."""

import pytest

from pagedeck_tasks.pages.template import Template
from pagedeck_tasks.sources.html.tags import ReadOptions, read_tags
from pagedeck_tasks.sources.html.targets import TreeUrls

from harness import ORIGIN, canonical, page

TREE = TreeUrls("site/", ORIGIN, "", ("", "/de"))


def digest(body, file="site/de/docs/a/index.html", tree=TREE, head=""):
    options = ReadOptions(content=True, trees=(tree,))
    items = read_tags(page(head, body=f"<main>{body}</main>").encode(), options, file).items
    return Template({"/a": items}, None).digests["/a"]


def link(href):
    return f'<p>See <a class="x" href="{href}">this</a>.</p>'


def test_each_new_target_is_an_edit():
    hrefs = [
        *(
            "#",
            "/",
            "/a/",
            "/de/b/",
            "/b/",
            "/v1/b/",
            "/v2/b/",
            "/b/#one",
            "/b/#two",
            "/b/?id=1",
            "/b/?id=2",
        ),
        *("https://one.example", "https://two.example", "mailto:a@b.example", "mailto:c@b.example"),
        *("https://video.example/watch?v=dQw4w9WgXcQ", "https://video.example/watch?v=aQw4w9WgXcQ"),
        *("/r-20260101.pdf", "/r-20260102.pdf", "/r-overview.pdf", "/r-Appendix.pdf", "/r.pdf"),
        *("https://one.example/b/", "https://two.example/b/", "https://one.example/de/b/"),
        *("/issues/12345678", "/issues/12345679", "tel:1", "tel:2", "http://[broken"),
    ]
    assert list({digest(link(href)): href for href in hrefs}.values()) == hrefs


@pytest.mark.parametrize(
    "hrefs",
    [
        ["../b/", "/de/docs/b", "../b/index.html", "../b.html", f" {ORIGIN}/de/docs/b/"],
        ["/de/docs/b/", "http://localhost:1313/de/docs/b/", "//pr-7.preview.example/de/docs/b/"],
        ["/r.pdf", "https://cdn1.example/r.pdf", "https://a1b2.site.pages.dev/r.pdf"],
        ["../../", "/de/", f"{ORIGIN}/de", "../../../index.html", ORIGIN],
        ["#tab-81", "", "./#top", "/de/docs/a/", "javascript:show(81)"],
        ["/café/", "/caf%C3%A9/", "/caf%c3%a9/?utm_source=x", "/café/?v=1767225600"],
        ["/r.pdf", "/r.pdf?v=2", "/r.pdf?81f3", "/r.3f9a1c0e.pdf", "/r-BxK3d9_a.pdf"],
        [f"https://code.example/blob/{digit * 40}/a.py" for digit in "1a"],
        [
            *("mailto:a@b.c", "&#109;ailto:&#x61;@b.c", "mailto:%61@b%2ec"),
            *(
                "/cdn-cgi/l/email-protection#016041632f62",
                "/cdn-cgi/l/email-protection#006140622e63",
            ),
        ],
    ],
)
def test_spellings_of_one_target(hrefs):
    assert len({digest(link(href)) for href in hrefs}) == 1


def test_a_minifier_changes_nothing():
    assert digest(link("/b?x=1&amp;y=2")) == digest("<p>See <A HREF=/b?x=1&y=2 class=x>this</A>.")


def test_a_move_of_the_page_or_the_site_changes_nothing():
    moved = TreeUrls("out/", "https://new.example", "/base", ("/deutsch",))
    preview = "https://preview.example"
    assert {
        digest(link("../../b/") + link("/"), "site/de/other/a/index.html"),
        digest(link("/base/deutsch/b/") + link("/base/"), "out/deutsch/a.html", moved),
        digest(link("b/") + link(preview), head=canonical(f"{preview}/a/") + '<base href="/de/">'),
    } == {digest(link("/de/b/") + link("/"))}


def test_what_is_in_a_pages_folder_moves_with_it():
    assert (
        digest(link("plan.pdf"))
        == digest(link("plan.pdf"), "site/de/moved/index.html")
        == digest(link("/de/moved/plan.pdf"), "site/de/moved/index.html")
        != digest(link("/plan.pdf"))
    )


@pytest.mark.parametrize(
    "markup",
    [
        '<nav><a href="{}">Menu</a></nav>',
        '<a href="{}">Next</a>',
        '<p>Last updated on 2026-03-03 by <a href="{}">Ann</a></p>',
        '<a data-href="{}">Open</a>',
    ],
)
def test_links_outside_the_content_do_not_count(markup):
    before, after, edited = (
        digest(markup.format(other) + link(own)) for other, own in ("ab", "cb", "cd")
    )
    assert before == after != edited


def test_the_config_gives_the_base(built_site):
    def digests(base, href):
        built_site.set({"build.sitemap.lastmod": "content", "build.base": base})
        built_site.html({"a.html": page(body=link(href))}).doit("stamp")
        return (built_site.root / "config/lastmod.toml").read_text().partition("[files]")[0]

    assert digests("/one", "/one/b") == digests("/two", "/two/b") != digests("/two", "/two/c")


def test_every_kind_of_space_is_one_space():
    spaces = [chr(code) for code in range(0x3001) if chr(code).isspace()]
    assert {digest(f"{space}a{space * 2}b") for space in spaces} == {digest("a b")}
