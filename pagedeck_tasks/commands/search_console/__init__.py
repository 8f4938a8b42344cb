"""Reads the files that Google Search Console exports, in any language."""
