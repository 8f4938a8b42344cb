"""One built file, with its locale and its URL."""

from dataclasses import dataclass

from pagedeck_tasks.base.urls import resolve
from pagedeck_tasks.config.model import Locale, Tree
from pagedeck_tasks.pages.model import Omit
from pagedeck_tasks.sources.html.tags import PageTags


@dataclass(eq=False, slots=True)
class HtmlFile:
    file: str
    tree: Tree
    locale: Locale | None
    tags: PageTags
    address: str
    """The file's name gives this URL, against which its links are resolved."""
    identity: str
    """By this path it is paired with its translations."""
    path: str
    """Its URL is this after its locale's base URL, or after its tree's if it has no locale."""
    omit: Omit | None = None
    is_document: bool = False

    @property
    def url(self) -> str:
        return (self.locale or self.tree).base_url + self.path

    @property
    def base(self) -> str:
        return (self.tags.base and resolve(self.tags.base, self.address)) or self.address

    @property
    def redirect(self) -> str | None:
        return self.resolve(self.tags.refresh) if self.omit is Omit.REFRESH else None

    @property
    def name(self) -> str:
        """The file's name within its tree."""
        return self.file.removeprefix(self.tree.file(""))

    def resolve(self, href: str) -> str | None:
        return resolve(href, self.base)
