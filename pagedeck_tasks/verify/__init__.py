"""Judging published sitemaps. `check` and `audit` share all but how they get the bytes."""
