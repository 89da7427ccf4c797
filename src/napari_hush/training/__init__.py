"""Fitting models to clean images."""
