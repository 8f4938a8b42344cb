"""The doit rules are a thin layer over the rest of the package."""
