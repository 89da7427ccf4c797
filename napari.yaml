name: napari-hush
display_name: Hush
visibility: public
categories: [Image Processing]
contributions:
  commands:
    - id: napari-hush.read
      title: Open a microscope's file or an HDF5 file as channels
      python_name: napari_hush.widgets.reader:get_reader
    - id: napari-hush.open
      title: Open as channels
      python_name: napari_hush.widgets.opening:OpenPanel
    - id: napari-hush.denoise
      title: Denoise
      python_name: napari_hush.widgets.denoise:DenoisePanel
    - id: napari-hush.deconvolve
      title: Deconvolve
      python_name: napari_hush.widgets.deconvolve:DeconvolvePanel
    - id: napari-hush.compare
      title: Compare methods
      python_name: napari_hush.widgets.compare:ComparePanel
    - id: napari-hush.check
      title: Check result
      python_name: napari_hush.widgets.check:CheckPanel
    - id: napari-hush.save
      title: Save to disk
      python_name: napari_hush.widgets.save:SavePanel
    - id: napari-hush.batch
      title: Batch
      python_name: napari_hush.widgets.batch:BatchPanel
    - id: napari-hush.deep
      title: Deep
      python_name: napari_hush.widgets.denoise:deep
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
      python_name: napari_hush.layers.sample_data:tissue
    - id: napari-hush.cell
      title: Noisy cell
      python_name: napari_hush.layers.sample_data:cell
    - id: napari-hush.stack
      title: Noisy Z stack
      python_name: napari_hush.layers.sample_data:stack
    - id: napari-hush.time_lapse
      title: Noisy time-lapse
      python_name: napari_hush.layers.sample_data:time_lapse
    - id: napari-hush.spots
      title: Dim spots in a Z stack
      python_name: napari_hush.layers.sample_data:spots
    - id: napari-hush.wide_field
      title: Blurred wide-field stack
      python_name: napari_hush.layers.sample_data:wide_field
  readers:
    # None that napari opens itself, or every drop of one would ask for a reader.
    # HDF5 does ask: napari claims its suffixes, but cannot open it.
    - command: napari-hush.read
      accepts_directories: false
      filename_patterns:
        ["*.czi", "*.nd2", "*.lif", "*.lof", "*.dv", "*.r3d", "*.d3d",
         "*.mrc", "*.mrcs", "*.st", "*.ali", "*.preali", "*.map", "*.ccp4", "*.rec",
         "*.h5", "*.hdf5", "*.hdf"]
  # napari lists these in one flat menu, in this order: the daily work first, and single methods last.
  widgets:
    - {command: napari-hush.denoise, display_name: Denoise, tabify: true}
    - {command: napari-hush.deconvolve, display_name: Deconvolve, tabify: true}
    - {command: napari-hush.check, display_name: Check result, tabify: true}
    - {command: napari-hush.open, display_name: Open as channels, tabify: true}
    - {command: napari-hush.save, display_name: Save to disk, tabify: true}
    - {command: napari-hush.batch, display_name: Batch, tabify: true}
    - {command: napari-hush.compare, display_name: Compare methods, tabify: true}
    - {command: napari-hush.quality, display_name: Measure quality, tabify: true}
    - {command: napari-hush.train, display_name: Train, tabify: true}
    - {command: napari-hush.restore, display_name: Deblur and inpaint, tabify: true}
    - {command: napari-hush.add_noise, display_name: Add noise, tabify: true}
    - {command: napari-hush.deep, display_name: Deep, tabify: true}
    - {command: napari-hush.epll, display_name: EPLL, tabify: true}
    - {command: napari-hush.nlm, display_name: Non-local means, tabify: true}
    - {command: napari-hush.learned_nlm, display_name: Learned NLM, tabify: true}
    - {command: napari-hush.bilateral, display_name: Bilateral, tabify: true}
    - {command: napari-hush.gaussian, display_name: Gaussian, tabify: true}
    - {command: napari-hush.median, display_name: Median, tabify: true}
  sample_data:
    - {command: napari-hush.tissue, key: tissue, display_name: Noisy tissue}
    - {command: napari-hush.cell, key: cell, display_name: Noisy cell}
    - {command: napari-hush.stack, key: stack, display_name: Noisy Z stack}
    - {command: napari-hush.time_lapse, key: time_lapse, display_name: Noisy time-lapse}
    - {command: napari-hush.spots, key: spots, display_name: Dim spots in a Z stack}
    - {command: napari-hush.wide_field, key: wide_field, display_name: Blurred wide-field stack}
  submenus:
    - {id: napari-hush/methods, label: Denoise with one method (Hush)}
    - {id: napari-hush/more, label: More tools (Hush)}
  menus:
    napari/file/io_utilities:
      - command: napari-hush.open
      - command: napari-hush.save
    napari/layers/filter:
      - command: napari-hush.denoise
      - command: napari-hush.deconvolve
      - submenu: napari-hush/methods
      - submenu: napari-hush/more
    napari-hush/methods:
      - command: napari-hush.deep
      - command: napari-hush.epll
      - command: napari-hush.nlm
      - command: napari-hush.learned_nlm
      - command: napari-hush.bilateral
      - command: napari-hush.gaussian
      - command: napari-hush.median
    napari-hush/more:
      - command: napari-hush.restore
      - command: napari-hush.train
      - command: napari-hush.add_noise
    napari/layers/measure:
      - command: napari-hush.check
      - command: napari-hush.compare
      - command: napari-hush.quality
