"""Parses sitemap files, and follows their indexes."""
