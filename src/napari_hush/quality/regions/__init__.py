"""Regions of an image, and whether a result keeps their light and their responses."""
