"""Each module or package here is one command other than `sitemap`. None of them knows doit."""
