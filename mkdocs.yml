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
            # A classifier's `fit`, `adapt` and the rest belong to a base that is not public.
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true
            docstring_options:
              # A `Returns:` section is one piece of prose, however many lines it has.
              returns_multiple_items: false
              warn_missing_types: false
              warn_unknown_params: false

nav:
  - Overview: index.md
  - How to choose: choosing.md
  - Jobs:
      - Classify recordings: sensors.md
      - Monitor a machine: monitoring.md
      - Segment a stream: streams.md
      - Adapt to a new person: new-people.md
      - Identify actions and people: actions.md
      - Track and measure cells: cells.md
      - Get a finding from outlines: outlines.md
  - In your work:
      - Command line: command-line.md
      - Recording formats: recording-formats.md
      - Shape formats: shape-formats.md
      - Saved models: saved-models.md
      - Plots and reports: plots-and-reports.md
      - Beside other libraries: other-libraries.md
      - Threads and clusters: scale.md
  - Recordings:
      - Classes and numbers: classifier.md
      - The bank of models: bank.md
      - Without labels: unlabelled.md
      - Linear models: models.md
      - Which distance: which-distance.md
      - The Fisher distance: fisher.md
      - Learning a metric: learning.md
      - Extending: extending.md
  - Shapes and video:
      - Outlines and matching: matching.md
      - Comparing shapes: comparing-shapes.md
      - The shape metric: shape-metric.md
      - Morphing and filling: morphing-and-filling.md
      - Segmentation: segmentation.md
      - Motion: motion.md
  - Reference:
      - Methods and notation: methods.md
      - Benchmarks: benchmarks.md
      - The paper's experiments: paper-experiments.md
      - Limits: limits.md
      - API: api.md
      - Contributing: contributing.md
      - Changelog: CHANGELOG.md
