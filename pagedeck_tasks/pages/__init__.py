"""The model of pages: which ones each locale lists, and how they are linked. It does no I/O."""
