# What Binder builds. With conda: conda env create -f environment.yml
# These versions passed every notebook (.ci/binder). A test keeps them in step with pyproject.toml.
name: coursekit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - charset-normalizer=3.4
  - cycler=0.12
  - ipython=9.17
  - ipywidgets=8.1
  - jupyterlab=4.6
  - matplotlib-base=3.11
  - nbclient=0.11
  - nbconvert-core=7.17
  - nbformat=5.11
  - numpy=2.5
  - openpyxl=3.1.5
  - pandas=3.0
  - pooch=1.9
  - pygments=2.21
  - pyreadstat=1.3.3
  - python-calamine=0.6
  - python-docx=1.2
  - rdata=1.1
  - scipy=1.18
  - seaborn=0.13.2
  - statsmodels=0.15
  - threadpoolctl=3.7
  # To test the notebooks
  - nbval=0.11
  - pytest=9.1
  - pytest-xdist=3.8
  - pip
  - pip:
      - jupyterlab-deck==0.2.0
      - math-core==0.9.0
      - --editable .
