# The manual as a site; scripts/docs builds it. Its navigation comes from docs/index.md, and its API pages from
# docs/reference.md.
site_name: isogym
site_description: GPU-vectorized robot RL environments for Gymnasium
site_dir: build/site
use_directory_urls: false # so that the pages also open from disk
strict: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # a page loads nothing from another host
  features: [content.code.copy, navigation.footer, navigation.tabs, navigation.top, search.highlight, toc.follow]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: teal }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal }
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 2
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # GitHub's anchors

hooks:
  - scripts/site/contents.py
  - scripts/site/linked_files.py
  - scripts/site/help_texts.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            allow_inspection: false # reads the source, and imports nothing
            filters: public
            heading_level: 1
            inherited_members: true
            line_length: 100
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true
            signature_crossrefs: true
