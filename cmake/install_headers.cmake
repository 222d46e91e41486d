# Installs the public headers for find_package(ulplab). They depend on nothing, so the exported target is the whole of
# the package's configuration.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package "${CMAKE_INSTALL_DATADIR}/cmake/ulplab")
write_basic_package_version_file(ulplabConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(TARGETS ulplab_headers EXPORT ulplab INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/ulplab TYPE INCLUDE)
install(EXPORT ulplab NAMESPACE ulplab:: FILE ulplabConfig.cmake DESTINATION "${package}")
install(FILES "${PROJECT_BINARY_DIR}/ulplabConfigVersion.cmake" DESTINATION "${package}")
