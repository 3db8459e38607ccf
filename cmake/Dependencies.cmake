# Defines ringtail::profile-dependencies: what libringtail-profile links.

if(TARGET ringtail::profile-dependencies)
  return()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(RINGTAIL_LIBRARIES QUIET IMPORTED_TARGET GLOBAL
  libdw libelf libzstd zlib liblzma libxxhash)
find_path(RINGTAIL_IBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty)
find_library(RINGTAIL_IBERTY_LIBRARY iberty)
if(NOT RINGTAIL_LIBRARIES_FOUND OR NOT RINGTAIL_IBERTY_INCLUDE OR NOT RINGTAIL_IBERTY_LIBRARY)
  message(FATAL_ERROR
    "The profiler needs the development files of elfutils, zstd, zlib, xz, xxHash and libiberty. "
    "`make deps` installs them on Debian and Ubuntu, and names them elsewhere.")
endif()

add_library(ringtail::profile-dependencies INTERFACE IMPORTED GLOBAL)
target_include_directories(ringtail::profile-dependencies INTERFACE ${RINGTAIL_IBERTY_INCLUDE})
target_link_libraries(ringtail::profile-dependencies INTERFACE
  PkgConfig::RINGTAIL_LIBRARIES ${RINGTAIL_IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
