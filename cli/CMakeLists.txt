file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(ringtail-program ${sources})
ringtail_configure(ringtail-program)
target_link_libraries(ringtail-program PRIVATE
  ringtail-profile-static ringtail::profile-dependencies Threads::Threads m)
set_target_properties(ringtail-program PROPERTIES
  OUTPUT_NAME ringtail RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
