# cmake --install, and CPack's .deb and .tar.gz.
include(GNUInstallDirs)

# The libraries of a conda environment are found where the build found them.
set_target_properties(ulplab PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ulplab)

# Python follows the link, and finds the package beside the script.
set(plots "${CMAKE_INSTALL_DATADIR}/ulplab")
install(PROGRAMS plots/plot.py DESTINATION "${plots}")
install(DIRECTORY plots/ulplab_plots DESTINATION "${plots}" FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
file(RELATIVE_PATH script "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/ulplab/plot.py")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/links")
file(CREATE_LINK "${script}" "${PROJECT_BINARY_DIR}/links/ulplab-plot" SYMBOLIC)
foreach(experiment IN LISTS experiments)
  file(CREATE_LINK ulplab "${PROJECT_BINARY_DIR}/links/ulplab-${experiment}" SYMBOLIC)
endforeach()
install(DIRECTORY "${PROJECT_BINARY_DIR}/links/" TYPE BIN)

install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC FILES_MATCHING PATTERN *.md PATTERN *.png PATTERN *.schema.json PATTERN __pycache__ EXCLUDE)
install(DIRECTORY results examples TYPE DOC USE_SOURCE_PERMISSIONS)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The ulplab maintainers")
set(CPACK_PACKAGE_DESCRIPTION "It measures math functions, reductions, basic arithmetic, matrix products and Gaussian elimination against MPFR.")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_SOURCE_DIR}/cmake/debian_python.cmake")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, python3 (>= 3.11), python3-matplotlib (>= 3.6)")
include(CPack)
