"""The disk, used with care: atomic files, digests, locks and the cache in `.pagedeck/`."""
