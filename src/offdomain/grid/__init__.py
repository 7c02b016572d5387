"""The fixed list of fits: plan, store, execution and selection."""
