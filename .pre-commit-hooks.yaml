- id: compat-check
  name: compat check
  description: Refuses versions of the fine-tuning libraries that are known to fail together.
  entry: compat check --allow-untested
  language: python
  pass_filenames: false
  files: (^|/)((requirements|constraints).*\.txt|pyproject\.toml|pylock.*\.toml|(uv|poetry)\.lock|environment\.ya?ml)$
