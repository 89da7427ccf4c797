"""Judging a result: scores against a reference, and a check that needs none."""
