# Writes OUTPUT, a C++ file that names the commit of ROOT, and leaves it untouched if that is unchanged.
execute_process(COMMAND git --git-dir=.git describe --always --abbrev=12 --dirty --exclude=*
                WORKING_DIRECTORY "${ROOT}" OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT "namespace ulplab { const char* source_commit() { return \"${commit}\"; } }\n")
