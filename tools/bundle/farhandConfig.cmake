# find_package(farhand) gives the target farhand::farhand for clients, and
# farhand::worker for a worker with custom ops. Link a program with only one.

if(TARGET farhand::farhand)
  return()
endif()

function(_farhand_import target library)
  get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  # Abseil is part of the API. The C++ runtime is here in case the host's is older.
  file(GLOB libraries "${root}/lib/libabsl_*.so*" "${root}/lib/libstdc++.so*")
  add_library(${target} SHARED IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${root}/lib/${library}"
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_INCLUDE_DIRECTORIES "${root}/include"
    INTERFACE_LINK_LIBRARIES "${libraries}")
endfunction()

_farhand_import(farhand::farhand libfarhand.so)
_farhand_import(farhand::worker libfarhand_worker.so)
