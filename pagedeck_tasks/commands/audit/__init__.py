"""`audit` reads a deployment over HTTP, as a crawler does."""
