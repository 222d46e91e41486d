# A later Python than the wheel is built with, for scripts/test-wheel.
name: ulplab-newest
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.14
  - python-gil
