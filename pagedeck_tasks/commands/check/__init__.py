"""`doit check` judges the trees as they lie."""
