"""The files that the pages call for: their names, their bytes, and why they change. It is pure."""
