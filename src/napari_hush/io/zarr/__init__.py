"""Zarr stores, plain and OME. Zarr itself takes long to import, so callers import these late."""
