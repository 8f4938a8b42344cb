"""Guesses how a site spells its addresses, and which locale is its default."""

from collections import Counter

from pagedeck_tasks.base.languages import X_DEFAULT
from pagedeck_tasks.commands.init.draft import Draft
from pagedeck_tasks.commands.init.platforms import Generator
from pagedeck_tasks.inventory.inventory import Entries
from pagedeck_tasks.sources.html.file import HtmlFile
from pagedeck_tasks.sources.html.files import HtmlFiles, links_without_ending


def add_spelling(draft: Draft, html: HtmlFiles, old: Entries, generator: Generator | None) -> None:
    """A page's canonical settles its own address, so only the other pages count here."""
    silent = {built for built in html.files if not (built.omit or built.tags.canonical)}
    by_links = {built.name: url for built in silent if (url := _own_link(html, built))}
    by_old = {built.name: url for url in old if (built := html.locate(url)) and built in silent}
    for urls, source in ((by_links, "The heads' links"), (by_old, "The old sitemap's URLs")):
        is_clean, slash = _spelling_of(urls)
        if slash and "trailingSlash" not in draft.build:
            draft.set("trailingSlash", slash, f"{source} are spelled so.")
        if is_clean and "cleanUrls" not in draft.build:
            draft.set("cleanUrls", True, f"{source} have no .html.")
    if "cleanUrls" in draft.build or not any(built.path.endswith(".html") for built in silent):
        return
    if links_without_ending(html):
        draft.set("cleanUrls", True, "The home pages link to pages without their .html.")
    elif generator and generator.has_clean_urls:
        draft.set("cleanUrls", True, f"{generator.name} links to pages without their .html.")


def add_default(draft: Draft, html: HtmlFiles, old: Entries) -> None:
    in_heads = [
        built.resolve(href)
        for built in html.files
        for tag, href in built.tags.alternates
        if tag.lower() == X_DEFAULT
    ]
    in_old = [entry.links_by_tag.get(X_DEFAULT) for entry in old.values()]
    for urls, source in ((in_heads, "The heads give"), (in_old, "The old sitemap gives")):
        targets = (built.locale for built in map(html.locate, urls) if built)
        votes = Counter(locale.code for locale in targets if locale and not locale.is_neutral)
        if votes and len(html.config.locales) > 1:
            draft.set("xDefault", votes.most_common(1)[0][0], f"{source} it as x-default.")
            return


def _own_link(html: HtmlFiles, built: HtmlFile) -> str | None:
    urls = (built.resolve(href) for _, href in built.tags.alternates if not href.startswith("."))
    return next((url for url in urls if html.locate(url) is built), None)


def _spelling_of(urls: dict[str, str]) -> tuple[bool | None, str | None]:
    """Return the `cleanUrls` and `trailingSlash` that give these files these URLs."""
    plain = [
        url
        for name, url in urls.items()
        if name.endswith(".html") and not name.endswith("index.html")
    ]
    is_clean = (
        Counter(not url.endswith(".html") for url in plain).most_common(1)[0][0] if plain else None
    )
    folders = [url for name, url in urls.items() if name.endswith("/index.html")]
    if is_clean and sum(url.endswith("/") for url in plain) * 2 > len(plain):
        return True, "always"
    is_bare = sum(not url.endswith(("/", ".html")) for url in folders) * 2 > len(folders)
    return is_clean, "never" if is_bare else None
