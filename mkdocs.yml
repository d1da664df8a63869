site_name: streamlearn
site_description: One-pass online learning in Python, with a live risk certificate
use_directory_urls: false # so that the built pages also open from disk
exclude_docs: |
  *.py
  __pycache__/
extra_css:
  - site.css
hooks:
  - docs/site_hooks.py
watch:
  - streamlearn

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # the theme's fonts would come from another host
  palette:
    primary: blue grey
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
    - toc.follow

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # as on GitHub

plugins:
  - search:
      separator: '[\s\-.,:()=]+' # so that `read_batches` finds `sl.read_batches(...)`
  - mkdocstrings:
      handlers:
        python:
          options:
            force_inspection: true # signatures are put together when the classes are made
            extensions:
              - docs/site_hooks.py:WithoutFields
            docstring_style: google
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
            inherited_members: true
            filters: ["!^_"]
            members_order: alphabetical
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Home: index.md
  - Getting started:
      - tutorial.md
      - coming-from.md
      - upgrading.md
  - Models:
      - models.md
      - auto.md
      - learners.md
      - decisions.md
      - certificate.md
  - Data:
      - rows.md
      - reading.md
      - kafka.md
      - late-labels.md
  - Running:
      - command-line.md
      - scripts.md
      - serving.md
      - clusters.md
      - model-file.md
  - Other tools:
      - batch.md
      - scikit-learn.md
      - testing.md
  - How it works:
      - mathematics.md
      - method.md
  - Measurements:
      - accuracy.md
      - speed.md
      - rates.md
  - API reference:
      - Overview: reference/index.md
      - reference/auto.md
      - reference/linear.md
      - reference/kernel.md
      - reference/learners.md
      - reference/running.md
      - reference/results.md
      - reference/batch.md
      - reference/kernels.md
      - reference/sklearn.md
      - reference/testing.md
      - reference/theory.md
