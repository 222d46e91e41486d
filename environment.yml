# For systems whose own packages are too old, such as Ubuntu 22.04, RHEL 9 and Colab. scripts/build makes this
# environment when it needs it. CUDA is the system's: g++ 13 suits both 12.8 and 13.
name: ulplab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=13
  - cmake>=3.25
  - ninja
  - pkg-config
  - mpfr>=4.2
  - gmp
  - fmt>=11
  - nlohmann_json>=3.11
  - cli11>=2.1
  - libboost-headers
  - eigen>=3.4
  - zlib
  - libzip
  - gtest
  - gmock
  - python>=3.11
  - matplotlib-base>=3.6
  - pytest
  - jsonschema
