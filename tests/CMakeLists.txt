find_package(GTest REQUIRED)
include(GoogleTest)

# The one file that knows where the checkout is.
file(CONFIGURE OUTPUT source_folder.cpp
     CONTENT "namespace ulplab { const char* source_folder() { return R\"path(${PROJECT_SOURCE_DIR})path\"; } }\n")
add_library(ulplab_source_folder OBJECT "${CMAKE_CURRENT_BINARY_DIR}/source_folder.cpp")

choose_sources(sources *.cpp *.cu)
list(FILTER sources EXCLUDE REGEX "/tests/oracle/")
add_executable(ulplab-tests ${sources})
target_link_libraries(ulplab-tests PRIVATE ulplab_cli ulplab_source_folder GTest::gmock_main Boost::headers)
target_compile_options(ulplab-tests PRIVATE -O0)
# The public headers must survive their users' flags.
set_source_files_properties(include/gpu_calls.cu PROPERTIES COMPILE_OPTIONS "--use_fast_math")
set_target_properties(ulplab-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
add_dependencies(ulplab-tests ulplab ulplab-bits)

# The suites whose names start with Gpu need one. The others share the cores, so their idle threads must not spin.
gtest_discover_tests(ulplab-tests TEST_FILTER "-Gpu*:Emulated*" NO_PRETTY_VALUES PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
gtest_discover_tests(ulplab-tests TEST_FILTER "Gpu*" NO_PRETTY_VALUES PROPERTIES LABELS gpu RESOURCE_LOCK gpu)

# The emulator's tests take the NVRTC that scripts/nvrtc links, which is that of the kept records.
set(pinned ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/nvrtc" ENVIRONMENT OMP_WAIT_POLICY=passive)
gtest_discover_tests(ulplab-tests TEST_FILTER "Emulated*" NO_PRETTY_VALUES PROPERTIES ${pinned})
add_test(NAME Bits.catalogue COMMAND ulplab-bits --check "${PROJECT_SOURCE_DIR}/results/bench-bits-catalogue.json" --step 128)
add_test(NAME Bits.instructions COMMAND ulplab-bits --check "${PROJECT_SOURCE_DIR}/results/bench-bits-catalogue.json" --only "other instructions")
add_test(NAME Bits.expressions COMMAND ulplab-bits --check "${PROJECT_SOURCE_DIR}/results/bench-bits-expressions.json" --step 8)
set_tests_properties(Bits.catalogue Bits.instructions Bits.expressions PROPERTIES ${pinned} SKIP_RETURN_CODE 77)

# lab/, which reads users' files and formulas, with its tests, under ASan and UBSan. The linker takes these
# objects in place of the library's.
get_target_property(lab_sources ulplab_lab SOURCES)
list(FILTER sources INCLUDE REGEX "/tests/(lab|support)/")
add_executable(ulplab-sanitized-tests EXCLUDE_FROM_ALL ${lab_sources} ${sources})
target_link_libraries(ulplab-sanitized-tests PRIVATE ulplab_experiments ulplab_source_folder GTest::gmock_main)
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
target_compile_options(ulplab-sanitized-tests PRIVATE -O0 -UNDEBUG -D_GLIBCXX_ASSERTIONS ${sanitizers})
target_link_options(ulplab-sanitized-tests PRIVATE ${sanitizers})
set_target_properties(ulplab-sanitized-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${lab_sources} PROPERTIES UNITY_GROUP lab)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP tests)

# reference/ against Arb, which became a part of FLINT 3.
find_path(ARB_INCLUDE_DIR arb_hypgeom.h PATH_SUFFIXES flint)
find_library(FLINT_LIBRARY flint)
find_library(ARB_LIBRARY NAMES flint-arb arb flint)
if(ARB_INCLUDE_DIR AND FLINT_LIBRARY AND NOT EXISTS "${PROJECT_BINARY_DIR}/environment")
  add_executable(ulplab-oracle-tests oracle/arb_test.cpp)
  target_link_libraries(ulplab-oracle-tests PRIVATE ulplab_reference "${ARB_LIBRARY}" "${FLINT_LIBRARY}" GTest::gtest_main)
  target_compile_options(ulplab-oracle-tests PRIVATE -O0)
  gtest_discover_tests(ulplab-oracle-tests)
else()
  add_test(NAME Arb COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: it needs the system's Arb, or FLINT 3.")
  set_tests_properties(Arb PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
endif()

execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/find-python" OUTPUT_VARIABLE python OUTPUT_STRIP_TRAILING_WHITESPACE)
foreach(folder plots docs records package scripts)
  add_test(NAME ${folder} COMMAND "${python}" -m pytest tests/${folder} -m "not slow" WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT "ULPLAB_BUILD=${PROJECT_BINARY_DIR}" LABELS python COST 100)
endforeach()
