cmake_minimum_required(VERSION 3.21)

file(STRINGS include/ringtail/common.h version_line REGEX "define RINGTAIL_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(ringtail VERSION ${version} LANGUAGES C
        DESCRIPTION "Linux perf event collection, and a sampling profiler")

# A project that embeds Ringtail gets the core library alone, which needs nothing but libc.
option(RINGTAIL_PROFILE "Build libringtail-profile and the program" ${PROJECT_IS_TOP_LEVEL})
option(RINGTAIL_INSTALL "Make the rules that install Ringtail" ${PROJECT_IS_TOP_LEVEL})
option(RINGTAIL_EXAMPLES "Build the examples" OFF)
option(RINGTAIL_TESTS "Build the tests and the examples" OFF)
option(RINGTAIL_WERROR "Treat warnings as errors" OFF)
set(RINGTAIL_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(THREADS_PREFER_PTHREAD_FLAG ON)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
include(cmake/Targets.cmake)

add_subdirectory(src)
if(RINGTAIL_PROFILE)
  add_subdirectory(cli)
  add_subdirectory(demo)
endif()
if(RINGTAIL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
