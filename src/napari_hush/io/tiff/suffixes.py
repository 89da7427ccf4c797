"""The names that TIFF files and their companions go by."""

from napari_hush.io import formats

#: Microscopes and slide scanners write TIFFs under names of their own.
TIFF_SUFFIXES = (
    *formats.PLAIN_TIFF_SUFFIXES,
    *(".lsm", ".stk", ".svs", ".ndpi", ".qptiff", ".scn", ".bif", ".ptif", ".ptiff", ".gel"),
)
#: An OME-TIFF set's companion, which tells how its files make up images.
OME_XML_SUFFIXES = (".ome", ".ome.xml")
