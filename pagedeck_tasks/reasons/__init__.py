"""Whether a locale's bytes would change, and why, in plain words. Pure."""
