# find_package(ringtail) defines ringtail::ringtail and ringtail::ringtail-static.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/ringtail-targets.cmake")
