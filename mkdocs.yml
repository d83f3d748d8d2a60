# `make docs` builds the manual into build/site. Every warning is an error.
site_name: ladderlab
site_description: A side-channel testbed for ECDH on microcontrollers
site_dir: build/site
strict: true
# The site can then be read from the disk, without a server.
use_directory_urls: false
exclude_docs: /site/*.py
hooks: [docs/site/hooks.py]
extra_css: [site/extra.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.escapeall
  - pymdownx.superfences
  # These anchors are GitHub's too, so that one link serves both.
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [analysis]
          options:
            allow_inspection: false
            extensions: [docs/site/docstrings.py]
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            filters: ["!^_", "!^model_config$"]

nav:
  - Start:
      - Overview: index.md
      - Installing: install.md
      - Tutorial: tutorial.md
  - Find leaks:
      - Checking firmware: check.md
      - Your own firmware: own-firmware.md
      - Published libraries: libraries.md
      - From a leak to its cause: causes.md
      - Constant time: timing.md
      - Leakage tests: tvla.md
      - Named values: named-values.md
      - Masks: masks.md
      - Faults: faults.md
  - Recover a key:
      - Attacks: attacks.md
      - With a known point: attacks-known-point.md
      - The profiled attack: attacks-profiled.md
      - Fault attacks: attacks-fault.md
      - With chosen points: attacks-chosen-point.md
  - Compare countermeasures:
      - Variants: variants.md
      - The Weierstrass curves: weierstrass.md
      - The report: evaluate.md
  - Measure and share traces:
      - Boards and scopes: hardware.md
      - Calibration: calibrate.md
      - Import and export: import-export.md
      - Dirty data: dirty-data.md
      - Signal tools: signal.md
      - Clusters: cluster.md
  - Teach:
      - The labs: labs.md
  - Reference:
      - Commands: commands.md
      - Python API: api.md
      - Outcomes and controls: outcomes.md
      - Captures: captures.md
      - Firmware: firmware.md
      - The Cortex-M targets: cortex-m.md
      - The XMEGA target: xmega.md
      - The MSP430 target: msp430.md
      - The simulator: simulator.md
      - Power models: power-models.md
      - The fitted model: fitted-model.md
      - Costs on X25519: overhead.md
      - Costs on the other curves: overhead-weierstrass.md
      - Performance: performance.md
      - Glossary: glossary.md
      - Bibliography: bibliography.md
  - Work on ladderlab:
      - Contributing: contributing.md
      - Architecture: architecture.md
