"""Recognizes HTML files that are not pages: by their content, their names, or the other files."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from selectolax.lexbor import LexborHTMLParser

from pagedeck_tasks.pages.model import Omit

if TYPE_CHECKING:
    from pagedeck_tasks.sources.html.files import HtmlFile, HtmlFiles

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
    in_head = (node for node in page.head.iter() if node.tag == "title") if page.head else iter(())
    title = next(in_head, None) or page.css_first("title:not(svg title)")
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


_VERSION = r"(?:v?\d+(?:\.(?:\d+|x))+[\w.-]*|v\d+|latest|stable|dev|devel|main|master|next|nightly)"
VERSION_FOLDER = re.compile(rf"/{_VERSION}/")
# A version of a manual is a site of its own, and may have a folder for each language.
_LANGUAGE = r"/[a-z]{2}(?:[-_]\w{2,4})?"
_SITE_ROOT = rf"(?:(?:/.*)?/{_VERSION})?(?:{_LANGUAGE})?"
_ERROR_PATH = re.compile(rf"({_SITE_ROOT}/)(404|500|50x)(?:\.html?|/)")
_HAS_ROOT = re.compile(rf"/{_VERSION}/|^/_?error|^{_LANGUAGE}/[^/]*/?$")
_NEAR_ROOT = re.compile(
    rf"{_SITE_ROOT}(?:/_?errors?(?:[-_]?(?:pages|docs))?)?/([^/]+?)(?:\.html?|/)"
)
_ERROR_NAME = re.compile(
    r"(?:^|[\W_])(?:(?:error|page)?[45]\d[\dx]|errors?|(?:page)?not[-_]?found|offline|forbidden"
    r"|unauthorized|maintenance)(?:$|[\W_])",
    re.IGNORECASE,
)
_NOT_FOUND = (
    r"(?:(?:page|file) )?not found|page (?:does not|doesn.t) exist|(?:seite )?nicht gefunden"
    r"|(?:this )?page (?:could not|cannot|can.t) be found"
    r"|page (?:non trouvée|introuvable)|p[aá]gina (?:no encontrada|não encontrada|non trovata"
    r"|niet gevonden)|страница не найдена|ページが見つかりません\w*"
    r"|[页頁]面(?:未找到|不存在|没找到)"
    r"|找不到[页頁]面|페이지를 찾을 수 없\w+|nie znaleziono strony|sayfa bulunamad\w"
)
_NOT_FOUND_TITLE = re.compile(
    rf"(?:(?:error|erreur|fehler|erro|oops)\W*)?(?:404\W*(?:error|page|{_NOT_FOUND})?|{_NOT_FOUND})\W*",
    re.IGNORECASE,
)
_ERROR_TITLE = re.compile(
    rf"{_NOT_FOUND}|\b(?:err(?:or|ore|eur|o)|\w*fehler|fout|błąd|ошибка|oops|went wrong|offline"
    r"|hors ligne|sin conexión|forbidden|unauthorized|access denied|unavailable|bad gateway)\b"
    r"|(?:under|for) maintenance|エラー|错误|錯誤|오류",
    re.IGNORECASE,
)
_STATUS_TITLE = re.compile(
    r"(?:[45]\d[\dx]\W*)?(?:(?:internal )?(?:server )?error|an error occurred"
    r"|(?:you.{1,3}re |modo )?offline(?:[ -]mod(?:e|us))?|hors ligne|sin conexión|oops"
    r"|no (?:internet )?connection|forbidden|unauthorized|access denied"
    r"|service unavailable|bad gateway|under maintenance"
    r"|fehler|erreur|erro|errore)?\W*(?:[45]\d\d|page)?",
    re.IGNORECASE,
)
_NEIGHBOURS = {"404": (399, 405, 406), "500": (498, 499)}
_SEPARATOR = re.compile(r"\s*[|·•]\s*|\s(?:::|[\u2013\u2014-])\s")
_VERIFICATION_PATH = re.compile(
    r"/(?:google[0-9a-f]{6,}|yandex_[0-9a-f]{6,}|naver[0-9a-f]{16,}|pinterest-(?=.*\d)[0-9a-f]{5}"
    r"|baidu_verify_[\w-]+)\.html"
)
_SITEMAP_ROUTE = re.compile(r"/sitemap[\w-]*\.xml/")
_SPECIAL_NAMES = _ERROR_NAME, _VERIFICATION_PATH, _SITEMAP_ROUTE


def special_kind(html: "HtmlFiles", built: "HtmlFile") -> Omit | None:
    """Say why a file is not for search engines, if its path or its title shows that."""
    path, title = built.identity, built.tags.title
    # These two checks are quick. Such files are at the top of a site, a locale or a version.
    if path.count("/", 1, -1) and not _HAS_ROOT.search(path):
        return None
    if not (any(name.search(path) for name in _SPECIAL_NAMES) or _is_error_title(title)):
        return None
    if _VERIFICATION_PATH.fullmatch(path):
        return Omit.VERIFICATION
    if _SITEMAP_ROUTE.fullmatch(path):
        return Omit.SITEMAP_ROUTE
    if not (named := _NEAR_ROOT.fullmatch(path)):
        return None
    parts = _SEPARATOR.split(title)
    if numbered := _ERROR_PATH.fullmatch(path):
        folder, number = numbered.groups()
        # Themes give their 404 page a canonical too, so that must also be one of a series.
        names_itself = html.leads_back(built, built.tags.canonical)
        start = built.url.removesuffix(built.path) + folder
        is_in_series = any(html.locate(f"{start}{n}/") for n in _NEIGHBOURS.get(number, ()))
        is_plain = number != "404" and number not in parts
        if not names_itself or _is_error_title(title) or not (is_in_series or is_plain):
            return Omit.NOT_FOUND if number == "404" else Omit.ERROR_PAGE
        return None
    if any(_NOT_FOUND_TITLE.fullmatch(part) for part in parts if part != "404"):
        return Omit.NOT_FOUND
    if not _ERROR_NAME.search(named[1]):
        return None
    is_error = any(map(_STATUS_TITLE.fullmatch, parts))
    return Omit.ERROR_PAGE if is_error else None


@lru_cache(maxsize=256)
def _is_error_title(title: str) -> bool:
    return "404 " in title or bool(_ERROR_TITLE.search(title))


SHELL_NAME = re.compile(
    r"/(?:200|index\.\w+|_*(?:app-?)?shell|_*(?:spa-?)?fallback|spa)\.html$"
    r"|app-shell-fallback/$"
)
_NOT_FOUND_NAME = re.compile(
    r"/(?:404\.html|(?:(?:page[-_]?)?not[-_]?found|(?:error|page)[-_]?404|404[-_](?:page|error))"
    r"(?:\.html|/index\.html))$",
    re.IGNORECASE,
)


def mark_non_pages(files: list["HtmlFile"]) -> None:
    _mark_shells(files)
    _mark_untitled_not_found_pages(files)
    _mark_translated_error_pages(files)


def _mark_shells(files: list["HtmlFile"]) -> None:
    """Leave out an application's empty shell, where it stands beside pages that are rendered.

    An empty page with a title or a canonical of its own is a route, and a home page is one too.
    """
    public = [built for built in files if not (built.omit or built.is_document)]
    empty = [built for built in public if built.tags.no_page and built.identity != "/"]
    titles = {built.tags.title for built in public if built.identity == "/"}
    has_rendered = any(not built.tags.no_page for built in public)
    for built in empty:
        is_generic = has_rendered and built.tags.title in titles and not built.tags.canonical
        if is_generic or SHELL_NAME.search(built.address):
            built.omit = Omit.SHELL


def _mark_untitled_not_found_pages(files: list["HtmlFile"]) -> None:
    """Leave out a page that is named as a not-found page and has no title of its own.

    It has the title of a known not-found page, or of the home page beside it.
    """
    named = [(b, m) for b in files if not b.omit and (m := _NOT_FOUND_NAME.search(f"/{b.file}"))]
    if named:
        titles = {built.tags.title for built in files if built.omit is Omit.NOT_FOUND}
        by_file = {f"/{built.file}": built.tags.title for built in files}
        for built, name in named:
            home = by_file.get(f"{name.string[: name.start()]}/index.html")
            if built.tags.title in titles or built.tags.title == home:
                built.omit = Omit.NOT_FOUND


def _mark_translated_error_pages(files: list["HtmlFile"]) -> None:
    """Titles are recognized in a few languages, and the other versions have the same path."""
    kinds = Omit.NOT_FOUND, Omit.ERROR_PAGE
    errors = {
        b.identity: b.omit for b in files if b.omit in kinds and _ERROR_NAME.search(b.identity)
    }
    for built in files:
        built.omit = built.omit or errors.get(built.identity)
