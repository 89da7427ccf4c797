"""Deconvolution of volumes and planes."""
