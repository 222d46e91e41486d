# The public headers, as the target ulplab::ulplab.
add_library(ulplab_headers INTERFACE)
add_library(ulplab::ulplab ALIAS ulplab_headers)
set_target_properties(ulplab_headers PROPERTIES EXPORT_NAME ulplab)
target_include_directories(ulplab_headers INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_features(ulplab_headers INTERFACE cxx_std_17)
