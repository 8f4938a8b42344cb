"""doit rules that publish a multi-locale site's sitemaps, incrementally."""

from pagedeck_tasks.site import Site
from pagedeck_tasks.tasks.rules import DOIT_CONFIG, SitemapRules

__all__ = ["DOIT_CONFIG", "Site", "SitemapRules"]
