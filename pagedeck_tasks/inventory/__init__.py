"""An inventory is what a set of sitemaps lists. This package loads and compares inventories."""
