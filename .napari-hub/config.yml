labels:
  ontology: EDAM-BIOIMAGING:alpha06
  terms:
    - Image denoising
    - Image deconvolution
    - Fluorescence microscopy
    - Confocal microscopy
    - 2D image
    - 3D image
    - Time series
    - Multi-channel
