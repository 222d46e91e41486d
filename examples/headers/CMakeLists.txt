# A project that uses ulplab's headers, either installed or fetched:
#   cmake -B build -DCMAKE_PREFIX_PATH=PREFIX
#   cmake -B build -DULPLAB_REPOSITORY=URL [-DULPLAB_TAG=COMMIT]
cmake_minimum_required(VERSION 3.25)
project(ulplab_example LANGUAGES CXX)

if(ULPLAB_REPOSITORY)
  set(ULPLAB_TAG main CACHE STRING "The commit, tag or branch of ulplab to fetch")
  include(FetchContent)
  FetchContent_Declare(ulplab GIT_REPOSITORY "${ULPLAB_REPOSITORY}" GIT_TAG "${ULPLAB_TAG}")
  FetchContent_MakeAvailable(ulplab)
else()
  find_package(ulplab 0.1 REQUIRED)
endif()

set(sources accuracy_test.cpp)
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  # CUDA 12 would choose sm_52, which cannot add doubles atomically.
  if(NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "The GPUs to build for")
  endif()
  enable_language(CUDA)
  list(APPEND sources gpu_test.cu)
endif()

find_package(GTest REQUIRED)
add_executable(example-tests ${sources})
target_link_libraries(example-tests PRIVATE ulplab::ulplab GTest::gmock_main)

enable_testing()
add_test(NAME example COMMAND example-tests)
