# Warns early of a new release that breaks a lesson. Students stay on constraints.txt.
name: Newest dependencies
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.x"
      - run: pip install uv
      - run: >-
          uv pip compile pyproject.toml --all-extras --universal --python-version 3.11
          --no-annotate --upgrade -o constraints.txt
      - run: git diff constraints.txt
      - run: python course.py test
