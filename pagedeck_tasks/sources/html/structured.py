"""A page's JSON-LD, which is parsed once, on first use."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from html import unescape
from typing import Any

from selectolax.lexbor import LexborHTMLParser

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
_VAGUE = ("Thing", "Place", "Service")
_ALSO_THE_PAGE = ("ProductGroup", "VacationRental")


class StructuredData:
    def __init__(self, page: LexborHTMLParser) -> None:
        self._page = page

    @cached_property
    def own_nodes(self) -> list[Node]:
        """The nodes that are about the page, and not about the site or a comment."""
        found = self._walk(lambda node: (node.get("@graph"), node.get("mainEntity")))
        return [node for node in found if is_about_page(listed(node.get("@type")))]

    @cached_property
    def all_nodes(self) -> list[Node]:
        """The items of a list, such as one of related videos, are on other pages."""
        return list(self._walk(lambda node: [v for k, v in node.items() if k != "itemListElement"]))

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
        for script in self._page.css("script[type*='ld+json' i]"):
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
