"""Reads any set of sitemaps: finds the files in a folder or on a host, and parses them."""
