"""The stages joined up: plan, fit, align, compare, store, report."""
