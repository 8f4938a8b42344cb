"""These doit rules publish a multi-locale site's sitemaps, incrementally."""

from typing import TYPE_CHECKING, Any

from pagedeck_tasks.tasks.rules import DOIT_CONFIG, SitemapRules

if TYPE_CHECKING:
    from pagedeck_tasks.site import Site

__all__ = ["DOIT_CONFIG", "Site", "SitemapRules"]


def __getattr__(name: str) -> Any:
    if name != "Site":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # `Site` is imported only when it is asked for, since start-up is most of a no-op.
    from pagedeck_tasks.site import Site

    return Site
