find_package(PkgConfig REQUIRED)
pkg_check_modules(RINGTAIL_CURSES QUIET IMPORTED_TARGET ncursesw)
if(NOT RINGTAIL_CURSES_FOUND)
  message(FATAL_ERROR "The program needs the development files of ncursesw. `make deps` installs "
    "them on Debian and Ubuntu, and names them elsewhere.")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(ringtail-program ${sources})
ringtail_configure(ringtail-program)
# Before glibc 2.34, openpty is in libutil.
target_link_libraries(ringtail-program PRIVATE ringtail-profile-static
  ringtail::profile-dependencies PkgConfig::RINGTAIL_CURSES Threads::Threads m util)
# --push loads libcurl when it is given, so building takes only the headers.
pkg_check_modules(RINGTAIL_CURL QUIET libcurl>=7.66)
if(RINGTAIL_CURL_FOUND)
  target_compile_definitions(ringtail-program PRIVATE RINGTAIL_HAS_CURL)
  target_include_directories(ringtail-program SYSTEM PRIVATE ${RINGTAIL_CURL_INCLUDE_DIRS})
else()
  message(NOTICE "libcurl's development files were not found, so `record --push` will not work.")
endif()
set_target_properties(ringtail-program PROPERTIES
  OUTPUT_NAME ringtail RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
