"""These are the rules that `check` and `audit` apply to what they read."""
