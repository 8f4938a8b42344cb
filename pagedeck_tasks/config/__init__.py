"""The config file is read and checked here, and becomes a `Config`."""
