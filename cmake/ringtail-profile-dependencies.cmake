# Defines ringtail::profile-dependencies, which is what libringtail-profile links, if all of it is
# found. The installed package uses this file too, for the static library.

if(TARGET ringtail::profile-dependencies)
  return()
endif()

find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  return()
endif()
pkg_check_modules(RINGTAIL_LIBRARIES QUIET IMPORTED_TARGET GLOBAL
  libdw libelf libzstd zlib liblzma libxxhash libtraceevent)
find_path(RINGTAIL_IBERTY_INCLUDE demangle.h PATH_SUFFIXES libiberty)
find_library(RINGTAIL_IBERTY_LIBRARY iberty)
if(NOT RINGTAIL_LIBRARIES_FOUND OR NOT RINGTAIL_IBERTY_INCLUDE OR NOT RINGTAIL_IBERTY_LIBRARY)
  return()
endif()

add_library(ringtail::profile-dependencies INTERFACE IMPORTED GLOBAL)
target_include_directories(ringtail::profile-dependencies INTERFACE ${RINGTAIL_IBERTY_INCLUDE})
target_link_libraries(ringtail::profile-dependencies INTERFACE
  PkgConfig::RINGTAIL_LIBRARIES ${RINGTAIL_IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
