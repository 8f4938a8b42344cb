"""What the sitemap protocol and crawlers define: limits, robots rules and kinds of finding."""
