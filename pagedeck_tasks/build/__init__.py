"""Computes the next state part by part, so that the work follows the change."""
