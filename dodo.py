from pagedeck_tasks import DOIT_CONFIG, SitemapRules

sitemaps = SitemapRules("config/pagedeck.toml")
