"""This reads anyone's sitemaps, from a folder or from a server, and judges nothing."""
