"""Route tables: `delimited` and `objects` gather `Rows`, and `routes` makes pages of them."""
