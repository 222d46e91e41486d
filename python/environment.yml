# What scripts/wheel builds with: glibc 2.28 for manylinux_2_28, and the oldest CUDA and Python that the wheel serves.
name: ulplab-wheel
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=13
  - sysroot_linux-64=2.28
  - cmake>=3.25
  - ninja
  - pkg-config
  - patchelf
  - mpfr>=4.2
  - gmp
  - fmt>=11
  - nlohmann_json>=3.11
  - cli11>=2.1
  - libboost-headers
  - eigen>=3.4
  - zlib
  - libzip
  - cuda-version=12.8
  - cuda-nvcc-impl
  - cuda-nvcc-tools
  - cuda-cudart-dev
  - cuda-cudart-static
  - cuda-nvrtc-dev
  - cuda-cccl
  - libcublas-dev
  - libcusolver-dev
  - libcusparse-dev
  - python=3.11
  - pip
  - scikit-build-core
  - auditwheel
