"""Compares the planned files with the published ones, and gives each locale its job."""
