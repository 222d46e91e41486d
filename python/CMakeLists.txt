# The extension module, which holds the whole program. pip builds it, through pyproject.toml.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
python_add_library(_core MODULE ${sources})
target_link_libraries(_core PRIVATE ulplab_cli)
target_compile_options(_core PRIVATE -O1)
# No other module of the process may find our copies of CUDA's runtime and the C++ library, nor we theirs.
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit__core; local: *; };")
target_link_options(_core PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map")
set_target_properties(_core PROPERTIES SUFFIX .abi3.so UNITY_BUILD ON INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _core DESTINATION ulplab COMPONENT python)

set(ULPLAB_LICENCES "" CACHE PATH "Makes a wheel for other machines, with this folder of its libraries' licences")
if(ULPLAB_LICENCES)
  target_link_options(_core PRIVATE -static-libstdc++)
  # The conversions of f16 are too new for the system's libgcc_s. The unwinder must stay the system's.
  string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " -lgcc")
  # auditwheel would rename it. Under its own name it is one with PyTorch's, and so is their pool of threads.
  file(REAL_PATH "${OpenMP_gomp_LIBRARY}" openmp)
  install(FILES "${openmp}" DESTINATION ulplab RENAME libgomp.so.1 COMPONENT python)
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH OFF)
  install(DIRECTORY "${ULPLAB_LICENCES}/" DESTINATION "${SKBUILD_METADATA_DIR}/licenses" COMPONENT python)
endif()
