"""Reads what a page declares about itself: its JSON-LD, its dates, its images and its videos."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from html import unescape
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode
from stringzilla import contains

Node = dict[str, Any]

# These types of schema.org describe the site, its owner or a comment. Most are organizations.
_NOT_THE_PAGE = re.compile(
    r"WebSite|Blog|Comment|Review|Person|ImageObject|Brand"
    r"|\w*(?:Organization|Business|Store|Shop|Agency|Agent|Office|Salon|Restaurant|Contractor"
    r"|Station|School|Clinic|Center|Club|Team|Group|Dealer|Repair|Rental|Company|Establishment"
    r"|Physician|Theater|Union)"
    r"|(?:Accounting|Emergency|Financial|Legal|Professional)Service"
    r"|Airline|AmusementPark|AnimalShelter|ArtGallery|Attorney|AutomatedTeller|AutoWash|Bakery"
    r"|BarOrPub|BedAndBreakfast|BowlingAlley|Brewery|Campground|Casino|ChildCare"
    r"|CollegeOrUniversity|Consortium|Cooperative|Corporation|DaySpa|Dentist|Dermatology"
    r"|DiagnosticLab|Distillery|DryCleaningOrLaundry|Electrician|ExerciseGym|Florist|GolfCourse"
    r"|Hospital|Hostel|Hotel|HousePainter|Library|LibrarySystem|Locksmith|Motel|NGO|Notary"
    r"|Optician|Pharmacy|Physiotherapy|Plumber|PoliticalParty|Preschool|PublicSwimmingPool"
    r"|Resort|SelfStorage|SkiResort|SportsActivityLocation|StadiumOrArena|TattooParlor"
    r"|TennisComplex|VeterinaryCare|Winery"
)
_PARTS = {"offers", "hasVariant", "priceSpecification", "baseSalary", "value"}
_FACTS = {
    *("price", "lowPrice", "highPrice", "priceCurrency", "availability", "minValue", "maxValue"),
    *("startDate", "endDate", "eventStatus", "softwareVersion", "totalTime", "recipeYield"),
}
_VAGUE = ("Thing", "Place", "Service")
_ALSO_THE_PAGE = ("ProductGroup", "VacationRental")


class StructuredData:
    """A page's JSON-LD and `<meta>` tags, which are parsed once, on first use."""

    def __init__(self, page: LexborHTMLParser) -> None:
        self._page = page

    def meta(self, name: str) -> str:
        return self._metas.get(name, "")

    @cached_property
    def _metas(self) -> dict[str, str]:
        metas = [node.attributes for node in reversed(self._page.tags("meta"))]
        names = "name", "property"
        return {
            (m.get(name) or "").lower(): m.get("content") or "" for m in metas for name in names
        }

    @cached_property
    def own_nodes(self) -> list[Node]:
        """The nodes that are about the page, and not about the site or a comment."""
        found = self._walk(lambda node: (node.get("@graph"), node.get("mainEntity")))
        return [node for node in found if is_about_page(listed(node.get("@type")))]

    @cached_property
    def all_nodes(self) -> list[Node]:
        """The items of a list, such as one of related videos, are on other pages."""
        return list(self._walk(lambda node: [v for k, v in node.items() if k != "itemListElement"]))

    def first(self, key: str) -> str:
        """Return a text of the page's own nodes. That of an article comes first."""
        nodes = sorted(self.own_nodes, key=lambda node: "headline" not in node)
        return next(filter(None, (text_of(node.get(key)) for node in nodes)), "")

    def url_of(self, image: Any) -> str:
        """Return the URL of an image that is given as text, as a node, or by a node's `@id`."""
        if isinstance(image, dict):
            return _url_in(image) or self._urls_by_id.get(str(image.get("@id")), "")
        return self._urls_by_id.get(text, text) if "#" in (text := text_of(image)) else text

    @cached_property
    def _urls_by_id(self) -> dict[str, str]:
        return {str(n["@id"]): url for n in self.all_nodes if "@id" in n and (url := _url_in(n))}

    @cached_property
    def _documents(self) -> list[Any]:
        documents = []
        for script in self._page.tags("script"):
            if "ld+json" not in (script.attrs.get("type") or "").lower():
                continue
            # Crawlers ignore invalid JSON too.
            with suppress(ValueError, RecursionError):
                documents.append(json.loads(script.text(), strict=False))
        return documents

    def _walk(self, children: Callable[[Node], Sequence[Any]]) -> Iterator[Node]:
        pending = self._documents[::-1]
        while pending:
            if isinstance(node := pending.pop(), list):
                pending += reversed(node)
            elif isinstance(node, dict):
                yield node
                pending += reversed(children(node))


def is_about_page(types: Iterable[Any]) -> bool:
    """A node with several types, such as `NewsArticle` and `Review`, counts if any of them does."""
    names = [re.split("[/:#]", each)[-1] for each in types if isinstance(each, str)]
    # An organization is often also given the type of its place or its service.
    specific = [name for name in names if name not in _VAGUE] or names
    return not names or any(map(_is_page_type, specific))


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def text_of(value: Any) -> str:
    """Templates leave entities such as `&amp;` in JSON-LD, and Google decodes them."""
    value = next(iter(listed(value)), None)
    value = value.get("@value") if isinstance(value, dict) else value
    if not isinstance(value, str):
        return ""
    return re.sub(r"&#?\w{1,32};", lambda entity: unescape(entity[0]), value)


@lru_cache(maxsize=256)
def _is_page_type(name: str) -> bool:
    return name in _ALSO_THE_PAGE or not _NOT_THE_PAGE.fullmatch(name)


def _url_in(image: Any) -> str:
    return text_of(
        image.get("contentUrl") or image.get("url") if isinstance(image, dict) else image
    )


_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? "
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_DATE_START = re.compile(rf"\b(?:{_WEEKDAY})?{_MONTH}\d|(?:\b{_WEEKDAY})?\d", re.IGNORECASE)


def may_declare_date(lowered: bytes) -> bool:
    """Each vocabulary has one of these words in it. A page in UTF-16 has zeros between letters."""
    return any(contains(lowered, word) for word in (b"modified", b"updated_time", b"\0"))


def declared_date(page: LexborHTMLParser, structured: StructuredData, selector: str | None) -> str:
    """Return the date as it is written, from the most specific source that has one."""
    return next(filter(None, map(str.strip, _candidates(page, structured, selector))), "")


def _candidates(
    page: LexborHTMLParser, structured: StructuredData, selector: str | None
) -> Iterator[str]:
    if selector:
        yield from map(_date_of, page.css(selector))
    yield structured.meta("article:modified_time")
    for node in structured.own_nodes:
        yield text_of(node.get("dateModified"))
    for element in page.css("[itemprop~=dateModified]"):
        yield _date_of(element) if is_about_page(_item_type(element).split()) else ""
    yield structured.meta("og:updated_time")


def _date_of(element: LexborNode) -> str:
    marked = (element.css_first("[datetime]") or element).attributes
    if machine_readable := marked.get("datetime") or marked.get("content"):
        return machine_readable
    # The words before the date, such as "Last updated on", are dropped.
    text = " ".join(element.text().split())
    return text[start.start() :].rstrip(".") if (start := _DATE_START.search(text)) else ""


def _item_type(element: LexborNode) -> str:
    while (above := element.parent) is not None and above.is_element_node:
        element = above
        if "itemscope" in element.attributes:
            return element.attributes.get("itemtype") or ""
    return ""


_LAZY = ("data-src", "data-lazy-src", "data-original", "data-lazy")
_SRCSETS = ("data-srcset", "data-lazy-srcset", "srcset")
_CANDIDATE = re.compile(r"([^\s,](?:\S*[^\s,])?)(?:\s+(\d+(?:\.\d+)?)[wx])?")
_NO_FILE = re.compile(r"\s*(?:$|#|(?:data|blob|about|javascript):)", re.IGNORECASE)
_VIDEO_NAMES = {
    "title": "name",
    "description": "description",
    "content_loc": "contentUrl",
    "player_loc": "embedUrl",
    "duration": "duration",
    "publication_date": "uploadDate",
    "expiration_date": "expires",
    "family_friendly": "isFamilyFriendly",
}


def shown_images(regions: list[LexborNode]) -> Iterator[str]:
    images = (each.attributes for region in regions for each in region.css("img"))
    return filter(None, map(source_of, images))


def source_of(element: Mapping[str, str | None]) -> str:
    """A lazy-loading attribute takes priority over `src`, which then holds a placeholder."""
    if element.get("width") in ("0", "1") and element.get("height") in ("0", "1"):
        return ""
    hrefs = [element.get(name) or "" for name in (*_LAZY, "src")]
    hrefs += [_widest(srcset) for name in _SRCSETS if (srcset := element.get(name))]
    return next((href for href in hrefs if not _NO_FILE.match(href)), "")


def declared_facts(structured: StructuredData, page_name: str) -> Iterator[str]:
    """Yield facts such as prices, each with the name of what it is about."""
    pending = [(page_name, node) for node in structured.own_nodes]
    while pending:
        name, node = pending.pop()
        name = text_of(node.get("name")) or name
        for key in _FACTS.intersection(node):
            if isinstance(value := node[key], str | int | float):
                yield f"{name}: {key} {str(value).rpartition('schema.org/')[2]}"
        parts = (part for key in _PARTS.intersection(node) for part in listed(node[key]))
        pending += [(name, part) for part in parts if isinstance(part, dict)]


def declared_images(structured: StructuredData) -> Iterator[str]:
    for node in structured.own_nodes:
        for image in (*listed(node.get("primaryImageOfPage")), *listed(node.get("image"))):
            if not _NO_FILE.match(href := structured.url_of(image)):
                yield href


def declared_videos(structured: StructuredData) -> Iterator[dict[str, Any]]:
    """Yield each video under the names of a video sitemap."""
    for node in structured.all_nodes:
        if any(str(each).endswith("VideoObject") for each in listed(node.get("@type"))):
            thumbnails = [*listed(node.get("thumbnailUrl")), *listed(node.get("thumbnail"))]
            video = {ours: text_of(node.get(n)) or node.get(n) for ours, n in _VIDEO_NAMES.items()}
            if any(video.values()):
                urls = list(filter(None, map(structured.url_of, thumbnails)))
                yield video | {"thumbnail_loc": urls}


def declared_article(structured: StructuredData) -> tuple[str, str]:
    """Return the date of publication and the title, as they are written."""
    published = published_date(structured)
    return published, published and (structured.first("headline") or structured.meta("og:title"))


def published_date(structured: StructuredData) -> str:
    return (structured.first("datePublished") or structured.meta("article:published_time")).strip()


def is_article(structured: StructuredData) -> bool:
    types = "".join(str(node.get("@type")) for node in structured.own_nodes)
    is_typed = "Article" in types or "Posting" in types or structured.meta("article:published_time")
    return bool(is_typed and published_date(structured))


def _widest(srcset: str) -> str:
    candidates = [(href, float(size or 1)) for href, size in _CANDIDATE.findall(srcset)]
    return str(max(candidates, key=lambda each: each[1], default=("", 0))[0])
