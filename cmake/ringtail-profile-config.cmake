# find_package(ringtail-profile) defines ringtail::ringtail-profile and the core's targets. Where
# the development files of its dependencies are installed, it defines
# ringtail::ringtail-profile-static too; the component "static" insists on that.

include(CMakeFindDependencyMacro)
find_dependency(ringtail CONFIG PATHS "${CMAKE_CURRENT_LIST_DIR}/../ringtail" NO_DEFAULT_PATH)
include("${CMAKE_CURRENT_LIST_DIR}/ringtail-profile-targets.cmake")

include("${CMAKE_CURRENT_LIST_DIR}/ringtail-profile-dependencies.cmake")
if(TARGET ringtail::profile-dependencies)
  include("${CMAKE_CURRENT_LIST_DIR}/ringtail-profile-static-targets.cmake")
elseif(ringtail-profile_FIND_REQUIRED_static)
  set(ringtail-profile_FOUND FALSE)
  string(CONCAT ringtail-profile_NOT_FOUND_MESSAGE
    "The static library needs pkg-config and the development files of elfutils, zstd, zlib, "
    "xz, xxHash, libtraceevent and libiberty.")
endif()
