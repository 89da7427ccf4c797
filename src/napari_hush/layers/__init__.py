"""napari layers in and out, without Qt."""
