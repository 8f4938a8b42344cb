"""Writes and removes files: the locales' sitemaps first, then the index, and removals last."""
