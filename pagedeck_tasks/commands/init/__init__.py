"""`init` writes a config for a site that is already built."""
