"""doit rules that publish a multi-locale site's sitemaps, incrementally."""

from typing import TYPE_CHECKING, Any

from pagedeck_tasks.tasks.rules import DOIT_CONFIG, SitemapRules

if TYPE_CHECKING:
    from pagedeck_tasks.site import Site

__all__ = ["DOIT_CONFIG", "Site", "SitemapRules"]


def __getattr__(name: str) -> Any:
    if name != "Site":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pagedeck_tasks.site import Site  # lazily, since start-up is most of a no-op

    return Site
