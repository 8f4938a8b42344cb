"""The history that a deployment publishes, as an input of the next build."""
