"""Bringing the trees in line with the pages: survey, children, index, then the sweep."""
