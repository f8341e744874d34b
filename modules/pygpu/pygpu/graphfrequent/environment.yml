---
# pygpu has no conda or PyPI package. The module runs the `pygpu` on PATH;
# to put it in this environment, run `pip install .` in a clone of its repository.
channels:
  - conda-forge
  - bioconda
dependencies:
  - conda-forge::pip=25.2
  - conda-forge::python=3.12.11
