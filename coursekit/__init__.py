"""Regression for counts."""
