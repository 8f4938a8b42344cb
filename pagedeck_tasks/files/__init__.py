"""From listed pages to files: what goes where, its signature and its bytes. Pure."""
