"""The rules that `check` and `audit` apply, and the gate that `doit check` runs."""
