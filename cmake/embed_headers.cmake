# Writes OUTPUT, a C++ file that holds the HEADERS under ROOT as strings, for NVRTC.
set(entries "")
foreach(header IN LISTS HEADERS)
  file(READ "${ROOT}/${header}" text)
  string(APPEND entries "    {\"${header}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"kernels/gpu/compiler.hpp\"
std::span<const ulplab::gpu::Header> ulplab::gpu::embedded_headers() {
  static constexpr Header headers[] = {
${entries}  };
  return headers;
}
")
