# The .deb depends on the system's matplotlib, which another python3 on the PATH would not see.
if(CPACK_GENERATOR STREQUAL DEB)
  file(GLOB_RECURSE script "${CPACK_TEMPORARY_DIRECTORY}/*/plot.py")
  file(READ "${script}" text)
  string(REPLACE "#!/usr/bin/env python3" "#!/usr/bin/python3" text "${text}")
  file(WRITE "${script}" "${text}")
endif()
