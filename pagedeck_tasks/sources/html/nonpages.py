"""Recognizes HTML files that are not pages, since they have nothing to show a visitor."""

import re

from selectolax.lexbor import LexborHTMLParser

from pagedeck_tasks.pages.model import Omit

_DOCUMENT = re.compile(rb"<(?:!doctype|html|head|body|frameset)[\s>]", re.IGNORECASE)
_TEMPLATE_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\{[{%#]|<%|<\?php|<\?=|---\r?\n)")
_EXPRESSION = re.compile(r"\{\{.*\}\}|\{%.*%\}|<%.*%>|<\?.*\?>|\$\{.*\}")
_STATEMENTS = re.compile(
    r"\{%-?\s*(?:extends|include|block|for|if)\b.{0,9999}?\{%-?\s*end", re.DOTALL
)
_GOES_ELSEWHERE = re.compile(
    r"\blocation(?:\.href)?\s*=[^=]|\blocation\.(?:replace|assign)\(|NEXT_REDIRECT"
)
_OTHER_FORMAT = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|<\?xml[^>]*>|<!--.*?-->)*+"
    rb"(?:<(?:rss|feed|rdf:RDF|urlset|sitemapindex|opml|svg|!DOCTYPE svg)[\s>]"
    rb'|\{\s*["}]|\[\s*[{"]|%PDF-)',
    re.DOTALL,
)
_REDIRECT_TITLE = re.compile(r"Redirecting\W*")
_LOADING = re.compile(r"loading\W*", re.IGNORECASE)
DOUBTFUL_TITLE = re.compile(rf"^$|[{{<]|^{_REDIRECT_TITLE.pattern}$")
"""A file with any other title, and with a heading or a list, is a page."""
_STUB_TEXT = 300


def no_page(page: LexborHTMLParser, data: bytes, has_canonical: bool) -> Omit | None:
    """Return the reason why a fully parsed file is not a page, if there is one."""
    if _is_other_format(data):
        return Omit.NOT_HTML
    title = title_of(page)
    if not has_canonical and _is_template(page, data, title):
        return Omit.TEMPLATE
    if not title and not _DOCUMENT.search(data.replace(b"\0", b"")):
        return Omit.FRAGMENT if data.strip() else Omit.BLANK
    if _REDIRECT_TITLE.fullmatch(title) and not has_canonical and page.css_first("script"):
        return Omit.SCRIPT_REDIRECT
    if title and page.css_first("h1, li"):
        return None
    text = _text(page)
    if (not text or (len(text) < 80 and "redirect" in text.lower())) and _only_redirects(page):
        return Omit.SCRIPT_REDIRECT
    text = "" if title and _LOADING.fullmatch(text) else text
    if text or page.css_first("canvas, iframe, frameset, img, video, object, embed, form"):
        return None if title or text else Omit.BLANK
    return (Omit.SHELL if page.css_first("script") else None) if title else Omit.BLANK


def is_stub_for(page: LexborHTMLParser, target: str) -> bool:
    """A stub with a refresh in `<noscript>` sends other browsers on by script, and says little."""
    scripts = _scripts(page).replace("\\/", "/")
    if "location" not in scripts or not re.search(f"[\"'`]{re.escape(target)}[\"'`]", scripts):
        return False
    return len(_text(page)) < _STUB_TEXT


def title_of(page: LexborHTMLParser) -> str:
    """An icon's `<title>` is not the page's."""
    title = next(iter(page.tags("title")), None)
    if title and (parent := title.parent) and parent.tag != "head":
        title = page.css_first("title:not(svg title)")
    return title.text().strip() if title else ""


def _is_other_format(data: bytes) -> bool:
    """Feeds, JSON and images get `.html` names from generators that give every route one."""
    start = data[:4096]
    if start.startswith((b"\xff\xfe", b"\xfe\xff", b"<\0", b"\0<")):
        return False
    return bool(_OTHER_FORMAT.match(start)) or (
        b"\0" in start[:512] and not _DOCUMENT.search(start)
    )


def _is_template(page: LexborHTMLParser, data: bytes, title: str) -> bool:
    if _TEMPLATE_START.match(data):
        return True
    # AngularJS fills in a shell's title in the browser.
    parts = [] if b"ng-app" in data else re.split(r"\s[|·:\u2013\u2014-]\s(?![^{]*\}\})", title)
    if any(map(_EXPRESSION.fullmatch, parts)):
        return True
    # A generator's output may quote template code as plain text.
    if b"{%" not in data or page.css_first('meta[name="generator"], meta[property="og:url"]'):
        return False
    return bool(_STATEMENTS.search(_text(page, "code", "pre", "textarea")))


def _only_redirects(page: LexborHTMLParser) -> bool:
    if page.root and page.root.id == "__next_error__":
        return True
    # An application's shell has a place to draw in, and a script that draws there.
    is_shell = page.css_first("script[src]") and page.css_first("body > :not(script, noscript)")
    return not is_shell and bool(_GOES_ELSEWHERE.search(_scripts(page)))


def _scripts(page: LexborHTMLParser) -> str:
    return " ".join(script.text() for script in page.css("script"))


def _text(page: LexborHTMLParser, *unread: str) -> str:
    copy = LexborHTMLParser(page.raw_html, scripting=True)
    copy.strip_tags(["script", "style", "noscript", *unread])
    return " ".join(copy.body.text().split()) if copy.body else ""
