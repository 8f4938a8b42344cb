"""A route table goes through `readers`, `shapes`, `rows` and `pages`, in that order."""
