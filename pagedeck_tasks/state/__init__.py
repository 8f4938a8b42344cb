"""The last published state, the stores that load it, and what follows from comparing with it."""
