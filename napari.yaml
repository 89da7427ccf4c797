name: napari-hush
display_name: Hush
categories: [Image Processing]
contributions:
  commands:
    - id: napari-hush.denoise
      title: Denoise
      python_name: napari_hush.widgets.denoise:DenoisePanel
    - id: napari-hush.gaussian
      title: Gaussian
      python_name: napari_hush.widgets.denoise:gaussian
    - id: napari-hush.median
      title: Median
      python_name: napari_hush.widgets.denoise:median
    - id: napari-hush.bilateral
      title: Bilateral
      python_name: napari_hush.widgets.denoise:bilateral
    - id: napari-hush.nlm
      title: Non-local means
      python_name: napari_hush.widgets.denoise:nlm
    - id: napari-hush.learned_nlm
      title: Learned NLM
      python_name: napari_hush.widgets.denoise:learned_nlm
    - id: napari-hush.epll
      title: EPLL
      python_name: napari_hush.widgets.denoise:epll
    - id: napari-hush.restore
      title: Deblur and inpaint
      python_name: napari_hush.widgets.restore:RestorePanel
    - id: napari-hush.train
      title: Train
      python_name: napari_hush.widgets.train:TrainPanel
    - id: napari-hush.add_noise
      title: Add noise
      python_name: napari_hush.widgets.add_noise:AddNoisePanel
    - id: napari-hush.quality
      title: Measure quality
      python_name: napari_hush.widgets.quality:QualityPanel
    - id: napari-hush.tissue
      title: Noisy tissue
      python_name: napari_hush.samples:tissue
    - id: napari-hush.cell
      title: Noisy cell
      python_name: napari_hush.samples:cell
  widgets:
    - {command: napari-hush.denoise, display_name: Denoise}
    - {command: napari-hush.gaussian, display_name: Gaussian}
    - {command: napari-hush.median, display_name: Median}
    - {command: napari-hush.bilateral, display_name: Bilateral}
    - {command: napari-hush.nlm, display_name: Non-local means}
    - {command: napari-hush.learned_nlm, display_name: Learned NLM}
    - {command: napari-hush.epll, display_name: EPLL}
    - {command: napari-hush.restore, display_name: Deblur and inpaint}
    - {command: napari-hush.train, display_name: Train}
    - {command: napari-hush.add_noise, display_name: Add noise}
    - {command: napari-hush.quality, display_name: Measure quality}
  sample_data:
    - {command: napari-hush.tissue, key: tissue, display_name: Noisy tissue}
    - {command: napari-hush.cell, key: cell, display_name: Noisy cell}
  menus:
    napari/layers/filter:
      - command: napari-hush.denoise
      - command: napari-hush.restore
      - command: napari-hush.add_noise
    napari/layers/measure:
      - command: napari-hush.quality
