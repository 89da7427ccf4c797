"""Point spread functions: from a microscope's optics, from beads, and as people have them."""
