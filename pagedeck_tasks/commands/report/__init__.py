"""`doit report` gathers the figures and sets them in one HTML page."""
