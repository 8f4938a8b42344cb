"""This writes the planned files: locales first, then the index, and removals last."""
