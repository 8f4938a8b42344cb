"""Dates that must be observed: `config/lastmod.toml`, and how `doit stamp` moves them."""

FILE = "config/lastmod.toml"
