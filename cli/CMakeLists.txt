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
set_target_properties(ringtail-program PROPERTIES
  OUTPUT_NAME ringtail RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
