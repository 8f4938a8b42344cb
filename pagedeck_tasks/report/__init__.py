"""`doit report`: `gather` the facts, and set them in one `page`."""
