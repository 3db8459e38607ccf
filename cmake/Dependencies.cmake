# Defines ringtail::profile-dependencies, or says how to get what is missing.

include(${CMAKE_CURRENT_LIST_DIR}/ringtail-profile-dependencies.cmake)
if(NOT TARGET ringtail::profile-dependencies)
  message(FATAL_ERROR
    "The profiler needs pkg-config and the development files of elfutils, zstd, zlib, xz, "
    "xxHash, libtraceevent and libiberty. `make deps` installs them on Debian and Ubuntu, and "
    "names them elsewhere.")
endif()
