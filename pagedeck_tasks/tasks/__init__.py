"""The doit rules: a thin layer over the rest of the package."""
