site_name: ringfold
site_description: Azimuthal integration of X-ray detector frames
site_dir: build/site
use_directory_urls: false
hooks:
  - scripts/site_pages.py
validation:
  anchors: warn
  omitted_files: warn
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]
markdown_extensions:
  - pymdownx.superfences
nav:
  - index.md
  - install.md
  - Tutorials:
      - tutorials/powder.md
      - tutorials/saxs.md
      - tutorials/xrdct.md
  - Tasks:
      - corrections.md
      - experiments.md
      - live.md
      - plots.md
      - export.md
      - python.md
      - pyfai.md
      - job-files.md
      - cluster.md
      - compress.md
      - profiling.md
  - Reference:
      - usage.md
      - commands.md
      - inputs.md
      - detectors.md
      - numerics.md
      - performance.md
      - architecture.md
      - changes.md
