"""Recipes: how an image was denoised, in a form that can be stored, read and replayed."""
