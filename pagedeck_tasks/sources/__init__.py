"""Where pages come from: a table, a function or built HTML. Each yields `Routes` by locale."""
