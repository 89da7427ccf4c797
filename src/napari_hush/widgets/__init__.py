"""The napari panels. Only this package imports Qt or magicgui."""
