"""TIFF files: plain, ImageJ's, OME's, and those of microscopes and slide scanners."""
