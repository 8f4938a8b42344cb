"""Defines every limit. `docs/limits.md` documents the same numbers."""

MIB = 1024 * 1024

# The sitemap protocol sets these.
FILE_URLS = 50_000
FILE_BYTES = 50 * MIB
URL_LENGTH = 2_047

# Search engines set these.
PAGE_IMAGES = 1_000
FILE_ARTICLES = 1_000
NOTIFIED_URLS = 10_000

# These are above any real use, so that a wrong file is refused before it fills memory.
CONFIG_BYTES = 16 * MIB
LOCALES = 500
NAME_LENGTH = 64
MOUNT_LENGTH = 512
TABLE_BYTES = 4096 * MIB
TABLE_LINE_BYTES = 16 * MIB
TABLE_ROWS = 20_000_000
TITLE_ROWS = 100
PAGE_VIDEOS = 100
PAGE_BYTES = 128 * MIB
ROBOTS_BYTES = 4 * MIB
ENTRY_TAGS = 200_000
LASTMOD_BYTES = 1024 * MIB
EXPORT_BYTES = 32 * MIB
EXPORT_FILES = 2_000
