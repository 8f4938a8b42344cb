"""`diff` compares two sets of sitemaps, of which either may be another tool's or a deployment."""
