"""What is really deployed, read over HTTP as a crawler reads it."""
