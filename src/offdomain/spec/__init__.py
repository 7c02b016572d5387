"""The study file: its schema, the budget guard and the lock file."""
