# Writes OUTPUT, a C++ file that holds the HEADERS under ROOT as strings, by the names that include them.
set(entries "")
foreach(header IN LISTS HEADERS)
  file(READ "${ROOT}/${header}" text)
  string(REGEX REPLACE "^include/" "" name "${header}")
  string(APPEND entries "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"kernels/embedded.hpp\"
std::span<const ulplab::Header> ulplab::embedded_headers() {
  static constexpr Header headers[] = {
${entries}  };
  return headers;
}
")
