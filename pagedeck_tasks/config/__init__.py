"""Reads and validates the config file, and builds a `Config`."""
