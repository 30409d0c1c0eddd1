site_name: pullback
site_description: Learn how to measure distance between motions.
strict: true
# Plain .html links, so that the built site opens from a folder.
use_directory_urls: false
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  # Code is coloured when the site is built, so that reading it needs no network.
  highlightjs: false
markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/hooks.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }

nav:
  - Overview: index.md
  - Walk-throughs:
      - Classify sensor recordings: sensors.md
      - From one long file to a live stream: streams.md
      - From a healthy machine to its first alarm: monitoring.md
      - Recognise actions from video: actions.md
      - Track, measure and fill in cell masks: cells.md
      - From outlines to a finding: outlines.md
  - Guides:
      - How to choose: choosing.md
      - Methods and notation: methods.md
      - Command line: command-line.md
      - Plots and reports: plots-and-reports.md
      - Beside other libraries: other-libraries.md
      - Threads and clusters: scale.md
      - Extending: extending.md
  - Recordings:
      - Classes and numbers: classifier.md
      - The bank of models: bank.md
      - New people: new-people.md
      - Without labels: unlabelled.md
      - Linear models: models.md
      - The Fisher distance: fisher.md
      - Learning a metric: learning.md
      - Which distance: which-distance.md
  - Shapes and motion:
      - Outlines and matching: matching.md
      - Comparing shapes: comparing-shapes.md
      - The shape metric: shape-metric.md
      - Morphing and filling: morphing-and-filling.md
      - Segmentation: segmentation.md
      - Motion: motion.md
      - The paper's experiments: paper-experiments.md
  - Reference:
      - Recording formats: recording-formats.md
      - Shape formats: shape-formats.md
      - Saved models: saved-models.md
      - Limits: limits.md
      - Benchmarks: benchmarks.md
      - API: api.md
      - Contributing: contributing.md
      - Changelog: CHANGELOG.md
