# find_package(farhand) gives the target farhand::farhand.

if(TARGET farhand::farhand)
  return()
endif()

get_filename_component(_farhand_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

# Abseil is part of the API. The C++ runtime is here in case the host's is older.
file(GLOB _farhand_libraries
  "${_farhand_root}/lib/libabsl_*.so*" "${_farhand_root}/lib/libstdc++.so*")

add_library(farhand::farhand SHARED IMPORTED)
set_target_properties(farhand::farhand PROPERTIES
  IMPORTED_LOCATION "${_farhand_root}/lib/libfarhand.so"
  INTERFACE_COMPILE_FEATURES cxx_std_20
  INTERFACE_INCLUDE_DIRECTORIES "${_farhand_root}/include"
  INTERFACE_LINK_LIBRARIES "${_farhand_libraries}")

unset(_farhand_root)
unset(_farhand_libraries)
