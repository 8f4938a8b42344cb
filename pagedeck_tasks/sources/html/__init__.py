"""Pages from built HTML: `walk` the trees, `scan` their files, then `judge` and pair them."""
