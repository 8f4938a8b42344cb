"""The commands other than `sitemap`, one to a module or package. None depends on doit."""
