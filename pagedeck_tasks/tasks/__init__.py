"""The doit rules: the only part of the package that knows doit."""
