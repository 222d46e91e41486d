# Eigen multiplies matrices on the host. kernels/graph/block_product.cpp says why it is compiled twice.
set(block_product "${PROJECT_SOURCE_DIR}/kernels/graph/block_product.cpp")
list(TRANSFORM eigen_INCLUDE_DIRS PREPEND "-isystem" OUTPUT_VARIABLE eigen_headers)
set_source_files_properties("${block_product}" PROPERTIES COMPILE_OPTIONS "${eigen_headers}")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  add_library(ulplab_avx2 OBJECT "${block_product}")
  # Optimised in every kind of build, so that it leaves the linker no AVX2 copy of a standard inline function.
  target_compile_options(ulplab_avx2 PRIVATE -O3 -mavx2 -mfma)
  target_compile_definitions(ulplab_avx2 PRIVATE ULPLAB_FOR_AVX2 Eigen=EigenForAvx2 NDEBUG)
  target_sources(ulplab_kernels PRIVATE $<TARGET_OBJECTS:ulplab_avx2>)
endif()
