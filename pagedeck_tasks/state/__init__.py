"""A site's published state, the stores that find and load it, the delta of two, and dates."""
