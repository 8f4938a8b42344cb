"""Compares the build with the last state: the guard, the reasons, and each locale's job."""
