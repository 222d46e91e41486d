find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
if(NOT ULPLAB_CUDA)
  list(FILTER sources EXCLUDE REGEX "/gpu_[^/]*$")
endif()
add_executable(ulplab-tests ${sources})
target_link_libraries(ulplab-tests PRIVATE ulplab_cli GTest::gmock_main Boost::headers)
target_compile_definitions(ulplab-tests PRIVATE ULPLAB_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(ulplab-tests PRIVATE -O0)
# The public headers must survive their users' flags.
set_source_files_properties(include/gpu_calls.cu PROPERTIES COMPILE_OPTIONS "--use_fast_math")
set_target_properties(ulplab-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
add_dependencies(ulplab-tests ${programs})

# The suites whose names start with Gpu need one. The others share the cores, so their idle threads must not spin.
gtest_discover_tests(ulplab-tests TEST_FILTER "-Gpu*" NO_PRETTY_VALUES PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
gtest_discover_tests(ulplab-tests TEST_FILTER "Gpu*" NO_PRETTY_VALUES PROPERTIES LABELS gpu RESOURCE_LOCK gpu)

execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/find-python" OUTPUT_VARIABLE python OUTPUT_STRIP_TRAILING_WHITESPACE)
foreach(folder plots docs package)
  add_test(NAME ${folder} COMMAND "${python}" -m pytest tests/${folder} -m "not slow" WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT "ULPLAB_BUILD=${PROJECT_BINARY_DIR}" LABELS python COST 100)
endforeach()
