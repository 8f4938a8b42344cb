"""The `pagedeck-tasks` command."""
