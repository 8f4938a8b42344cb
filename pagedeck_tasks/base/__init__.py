"""Plain tools that know nothing of sitemaps: faults, URLs, dates, files and the state folder."""
