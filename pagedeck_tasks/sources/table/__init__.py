"""`delimited` and `objects` gather a route table's `Rows`, and `pages` makes pages of them."""
