# Writes OUTPUT, a C++ file that holds the HEADERS under ROOT as strings.
set(entries "")
foreach(header IN LISTS HEADERS)
  file(READ "${ROOT}/${header}" text)
  string(APPEND entries "    {\"${header}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"kernels/embedded.hpp\"
std::span<const ulplab::Header> ulplab::embedded_headers() {
  static constexpr Header headers[] = {
${entries}  };
  return headers;
}
")
