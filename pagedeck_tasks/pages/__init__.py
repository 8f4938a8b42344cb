"""Which pages each locale lists, and the links between them. Pure."""
