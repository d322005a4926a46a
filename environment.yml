# For conda users: conda env create -f environment.yml
# A test keeps this list in step with pyproject.toml.
name: coursekit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - formulaic>=1.2
  - matplotlib-base>=3.9
  - numpy>=2.0
  - pandas>=3.0
  - pooch>=1.8
  - pyreadstat>=1.3
  - python-calamine>=0.6
  - scipy>=1.15
  - seaborn>=0.13.2
  - statsmodels>=0.15
  - threadpoolctl>=3.5
  # The course
  - ipywidgets>=8.1
  - jupyterlab>=4.6
  - latex2mathml>=3.77
  # The tests
  - hatchling>=1.27
  - hypothesis>=6.100
  - nbval>=0.11
  - openpyxl>=3.1
  - packaging>=24
  - pytest>=9
  - pytest-xdist>=3.6
  - pyyaml>=6
  - rdata>=1.0
  - pip
  - pip:
      - jupyterlab-deck>=0.2  # conda-forge lacks it
      - playwright>=1.50
      - --editable .
