"""General tools that do not depend on sitemaps: diagnostics, URLs, dates, files and the store."""
