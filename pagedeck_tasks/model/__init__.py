"""Pages as data: which ones each locale lists, and how they link to each other. It is pure."""
