"""Pages come from a table, a function or built HTML. Each source yields `Pages` by locale."""
