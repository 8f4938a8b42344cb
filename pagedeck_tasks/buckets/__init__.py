"""Plans a large table part by part, so that the work follows the change."""
