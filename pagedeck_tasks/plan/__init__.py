"""Plans the sitemap files: their names, their bytes, and why they change. It does no I/O."""
