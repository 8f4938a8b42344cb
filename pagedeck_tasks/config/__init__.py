"""The config file, read and checked into a `Config`."""
