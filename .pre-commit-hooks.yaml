- id: compat-check
  name: compat check
  description: Refuses versions of the fine-tuning libraries that are known to fail together.
  entry: compat check --allow-untested
  language: python
  require_serial: true
  files: |-
    (?x)(^|/)(
      (requirements|constraints).*\.(txt|in) | (pyproject|pylock.*)\.toml | setup\.(py|cfg)
      | (uv|poetry)\.lock | Pipfile(\.lock)? | environment\.ya?ml | Dockerfile | \.python-version
    )$

- id: compat-check-strict
  name: compat check (strict)
  description: Also refuses untested versions, and also runs when your own code changes.
  entry: compat check
  language: python
  require_serial: true
  files: |-
    (?x)(^|/)(
      (requirements|constraints).*\.(txt|in) | (pyproject|pylock.*)\.toml | setup\.cfg
      | (uv|poetry)\.lock | Pipfile(\.lock)? | environment\.ya?ml | Dockerfile | \.python-version
      | .*\.(py|ipynb)
    )$

- id: compat-migrate
  name: compat migrate
  description: Rewrites code, configs and pins for the newest libraries that work together.
  entry: compat migrate --write
  language: python
  pass_filenames: false
  files: \.(py|ipynb|ya?ml|sh|txt|toml)$
