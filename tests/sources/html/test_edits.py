"""Which changes to built pages are edits, and which are the template's."""

import pytest

from pagedeck_tasks.pages.template import Changed, Template
from pagedeck_tasks.sources.html.date_lines import is_date_line
from pagedeck_tasks.sources.html.tags import ReadOptions, read_tags
from pagedeck_tasks.sources.html.targets import TreeUrls

from harness import json_ld, page

PROSE = "This paragraph is about subject {}, and it goes on for long enough to count as prose. "


def template(pages):
    options = ReadOptions(content=True, trees=(TreeUrls(),))
    tags = {p: read_tags(text.encode(), options, f"{p[1:]}.html") for p, text in pages.items()}
    return Template({path: each.items for path, each in tags.items()}, None)


def compare(before, after):
    old = template(before)
    digests = {path: digest for path, digest in old.digests.items() if path in after}
    return template(after).compare(digests, old.stored, {})


def is_edit(before, after):
    """A change to one page is an edit even if a template could have made it."""
    edited, others, _ = compare({"/a": before}, {"/a": after})
    return bool(edited or others)


def post(number, more="", head="", title=None):
    body = f"<main><h1>Post {number}</h1><p>{PROSE.format(number) * 5}</p>{more}</main>"
    return page(head, body, title or f"Post {number} | Blog")


def posts(more=lambda _: "", number=12):
    return {f"/p{n}": post(n, more(n)) for n in range(number)}


def links(numbers, shape='<li><a href="/p{0}">Post {0}</a></li>'):
    return f"<ul>{''.join(map(shape.format, numbers))}</ul>"


@pytest.mark.parametrize(
    "shape",
    [
        "<main><p>{} EUR</p><article>Great!</article></main>",
        "<p>{} EUR</p><article>Great!</article>",
        "<main><article>Tea<footer>{} EUR</footer></article></main>",
        "<main><div class='has-toc'><h1>Tea</h1>{} EUR</div></main>",
        "<main><p>Starts <time>20{}-01-02</time></p></main>",
        "<main><h2 id=pagination>Page {}</h2></main>",
        "<header><h1>Tea {}</h1></header><main>a</main>",
        "<article><header>{}</header>a</article>",
        "<main><article>a</article><article>{}</article>",
        "<iframe>a < b</iframe><p>{}</p>",
        "<p>&lt;a{}&gt;</p>",
        "<p>Updated prices for 2026: {} EUR a month</p>",
        "<p>Updated 3 March 2026: {} EUR</p>",
        "<p>Updated deadline: 20{}-03-03</p>",
        '<b class="updated">Now {} EUR</b>',
        '<img src="/tea-{}.jpg">',
        '<img src="data:," data-src="/tea-{}.jpg">',
        '<img src="/_next/image?url=%2Ftea{}.jpg&w=640">',
        '<iframe src="https://video.example/embed/{}"></iframe>',
        '<video><source src="/tea{}.mp4"></video>',
        '<a href="/tea"><h3>Tea</h3><p>{} €</p><span>More →</span></a>',
        '<a href="/tea">Now {} kinds →</a>',
        '<a href="#prices">From {} euros</a>',
    ],
)
def test_an_edit(shape):
    assert is_edit(page(body=shape.format(10)), page(body=shape.format(99)))


@pytest.mark.parametrize(
    "shape",
    [
        "<header>{0}</header><aside>{0}</aside>a<footer>{0}</footer><div role=navigation>{0}</div>",
        "{0}<main>a<nav>{0}</nav><script>{0}</script><style>{0}</style></main>",
        "<div>Menu {}</div><article><h1>Tea</h1></article>",
        "<main>a<footer>Built from commit {}</footer></main>",
        "<main>a<p>Last updated: <time>Jan 2, 20{}</time></p></main>",
        "<main>a<div class='lastUpdated_x1'>{}</div></main>",
        "<main>a<a rel=next href=/>Post {}</a></main>",
        "<main>a<a href=/p{0}>Previous: Post {0}</a><a href=/q{0}><p>Next</p><p>{0}</p></a></main>",
        "<p>a<!-- <b>{}</b> --></p>",
        "<p>Posted {} days ago by Ann</p>",
        "<p>2026-01-02 · {0} min · Ann · commit a{0}cdef</p>",
        "<p>Ann · vor {} Tagen</p>",
        '<p>Ann, <time datetime="2026-01-02T10:00Z">{} päivää sitten</time></p>',
        "<p>Ann · {0} min read · {0}00 words · {0} views</p>",
        '<img src="/tea.3f9a1c{}.jpg?v={{}}">',
        '<img src="/tea_hu_3f9a1c0e{0}.jpg" srcset="/a{0}.jpg 2x">',
        '<img src="https://cdn{0}.example/{0}/tea-{0}0x{0}0.jpg">',
        '<a href="/page/{0}/">{0}</a>',
    ],
)
def test_no_edit(shape):
    assert not is_edit(page(body=shape.format(10)), page(body=shape.format(99)))


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("<p>some thing</p>", "<p>something</p>", True),
        ("<p>a</p>\n<p>b  <b>c</b></p>", "<p>a<p>b <strong>c</strong><!-- built today -->", False),
        ("<p title='>1'>a<a title='>1'>b</a>&nbsp;&lt;</p>", "<p title='>2'>ab <</p>", False),
        ("<p>a <!-- -->b<b>c</b></p>", "<p>a bc</p>", False),
        ("<table><tr><td>a<td>1<td>2</table>", "<table><tr><td>a<td>2<td>1</table>", True),
        ("<pre>a\nb</pre>", "<table><td><pre>1<br>2</pre><td><pre>a<br>b</pre></table>", False),
        ("<pre>a<br>b</pre>", "<pre>b<br>a</pre>", True),
        ("<p>Tags: tea, green tea, pots", "<p>Tags: pots, tea, green tea", False),
        ('<img src="/tea.png">', '<picture><source srcset=a.avif><img src="/tea.webp">', False),
        ("<p>Posted yesterday", "<p>Posted 2 days ago", False),
        ('<b class="updated">Stand 3.3.2026</b>', '<b class="updated">Stand 4.3.2026</b>', False),
        ("Last updated on Mar 3, 2026 by Ann Lee", "Last updated on Apr 14, 2026 by Bo", False),
        ("Last modified: Tue, 03 Mar 2026 10:00:00 GMT", "Last modified: 2026-04-01", False),
        ("Dernière mise à jour le 3 mars 2026 à 10h30", "", False),
        ("Zuletzt aktualisiert am 3. März 2026 um 10:30 Uhr", "Updated 2 days ago", False),
        ("最終更新日: 2026年3月3日", "最后更新于 2026/4/1 10:00", False),
    ],
)
def test_two_spellings(before, after, expected):
    assert is_edit(*(page(body=f"<p>Text</p>{each}") for each in (before, after))) == expected


@pytest.mark.parametrize(("length", "expected"), [(1500, True), (1501, False)])
def test_the_longest_line_that_can_be_a_date_line(length, expected):
    label = "Last updated"
    assert is_date_line(label + "2020-01-02".rjust(length - len(label))) == expected


def description(text):
    return f'<meta name="description" content="{text}">'


def offer(price, **more):
    return json_ld({"@type": "Product", "offers": {"price": price}, **more})


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (description("All about tea"), description("All about green tea"), True),
        (description("Tea &amp;amp; pots"), description("Tea &amp; pots"), False),
        (description(PROSE.format(0)[:50]), description(f"{PROSE.format(0)[:70]}…"), False),
        (offer(10), offer(12), True),
        (offer(10, dateModified="2026-01-01"), offer(10, dateModified="2026-01-02"), False),
        (offer(10), offer(10, name="\ud83c"), True),
    ],
)
def test_the_head(before, after, expected):
    assert is_edit(post(0, head=before), post(0, head=after)) == expected


def test_a_new_title_is_an_edit_and_a_new_name_for_the_site_is_not():
    after = {path: text.replace("| Blog", "| Journal") for path, text in posts().items()}
    after["/p3"] = post(3, title="Tea | Journal")
    assert compare(posts(), after).edited == {"/p3": Changed.HEAD | Changed.ANYTHING}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (lambda _: "", lambda _: "<p>Share this page</p>"),
        (lambda _: "<p>Share</p>", lambda _: ""),
        (lambda _: "", lambda n: "<div>On sale</div>" * (n < 6)),
        (lambda _: "", lambda n: f'<a href="https://code.example/edit/{n}.md">Edit this page</a>'),
        (lambda _: "", lambda n: f'<a href="https://social.example/?u={n}"><svg></svg></a>'),
        (lambda n: f"<p>{n + 1} May 2026</p>", lambda n: f"<p>2026-05-{n + 1:02} | Ann</p>"),
        (lambda n: links([n + 1, n + 2]), lambda n: links([n + 3, n + 1])),
        (
            lambda _: f"<div>{links([9, 10])}<p>12 posts</p></div>",
            lambda _: f"<div>{links([10, 11])}<p>13 posts</p></div>",
        ),
        (
            lambda n: f'<h3><a href="/p{n + 1}">Post {n + 1}</a></h3><p>On subject {n + 1}</p>',
            lambda n: f'<h3><a href="/p{n + 2}">Post {n + 2}</a></h3><p>On subject {n + 2}</p>',
        ),
    ],
)
def test_an_edit_beside_a_change_of_template(before, after):
    changed = posts(after) | {"/p7": post(7, f"<p>One more thing</p>{after(7)}")}
    assert compare(posts(before), changed).edited.keys() == {"/p7"}


def test_text_in_an_anchor_without_a_target_is_the_pages_own():
    before, after = (posts(lambda n, v=v: f"<a name=top>Size {n}.{v}</a>") for v in (1, 2))
    assert compare(before, after).edited.keys() == before.keys()


def test_the_first_related_post_brings_a_heading_with_it():
    after = posts(lambda n: f"<h2>Related</h2>{links([12])}" * (n == 1), 13)
    assert compare(posts(), after) == ({}, set(), False)


def test_a_text_that_becomes_common_or_rare_changes_no_other_page():
    def site(number, label):
        return posts(lambda n: f"<p>{label}</p>" + "<p>Sold out</p>" * (n < number))

    assert compare(site(4, "Share"), site(5, "Send")).edited == {}
    assert compare(site(5, "Share"), site(4, "Send")).edited == {}


def test_a_list_is_edited_by_a_new_post_that_the_sidebar_has_too():
    def site(number):
        sidebar = f"<div><div>{links(range(number - 3, number))}</div></div>"
        lists = {"/archive": range(number), "/tag": (0, 10, 11)}
        bodies = {p: f"<main><h1>{p}</h1>{links(own)}{sidebar}</main>" for p, own in lists.items()}
        return posts(lambda _: sidebar, number) | {p: page(body=b) for p, b in bodies.items()}

    assert compare(site(13), site(14)).edited.keys() == {"/archive"}


def test_every_page_can_be_edited_in_its_own_way():
    before, after = (posts(lambda n, v=v: f"<p>Size {n}.{v}</p>", 30) for v in (1, 2))
    assert compare(before, after).edited.keys() == before.keys()


def test_a_new_theme_with_labels_of_each_pages_own():
    before = posts(number=30)
    after = posts(lambda n: f"<p>Filed as no. {n}</p><p>Thanks for reading</p>", 30)
    after["/p7"] = after["/p7"].replace("subject", "topic")
    edited, others, is_widespread = compare(before, after)
    assert (edited.keys(), len(others), is_widespread) == ({"/p7"}, 29, True)


@pytest.mark.parametrize("shape", ["<b>{} €</b>", offer("{}").replace('"{}"', "@")])
def test_one_new_price_on_many_pages(shape):
    def shop(price):
        shown = shape.replace("@", price) if "@" in shape else shape.format(price)
        return posts(lambda _: shown)

    assert len(compare(shop("10"), shop("12")).edited) == 12


def test_the_versions_of_a_page_are_not_template():
    before = {f"/v{n}/a": post(0, "<p>Needs Python</p>") for n in range(6)}
    edited = compare(before, before | {"/v5/a": post(0)}).edited
    assert edited == {"/v5/a": Changed.SHORT_TEXTS | Changed.ANYTHING}


def test_blank_pages_share_the_digits_of_their_text_and_lists_do_not():
    blank = {f"/b{n}": page(body="<h1>Blog</h1>", title=f"Post {n}") for n in range(5)}
    lists = {f"/t{n}": page(body=f"<h1>Blog</h1>{links([n])}", title=f"Tag {n}") for n in range(5)}
    digests = template(blank | lists).digests
    assert [len({digests[path][:8] for path in own}) for own in (blank, lists)] == [1, 5]


def test_digests_stay_as_they_are_stored():
    """If this fails, raise `_TEXT_REVISION`, or every page would get a new date."""
    found = template(posts(lambda n: f'<p>Share</p><img src="/{n}.png">{links([n + 1])}'))
    assert (found.digests["/p0"], found.stored) == ("f9129238a34da6f1", "LseyXlB/Uxw=")
