# The programs that run inside guests. Only `make test-guest` builds them: see docs/guests.md.
if(NOT RINGTAIL_PROFILE)
  return()
endif()

add_custom_target(guest-programs DEPENDS ringtail-program)

function(add_guest_program name source)
  add_executable(guest-${name} EXCLUDE_FROM_ALL ${source})
  ringtail_configure(guest-${name})
  target_link_libraries(guest-${name} PRIVATE ${ARGN} Threads::Threads)
  target_include_directories(guest-${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  set_target_properties(guest-${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/guest)
  add_dependencies(guest-programs guest-${name})
endfunction()

add_guest_program(sessions sessions.c ringtail-static)
add_guest_program(compare-rules compare_rules.c
  ringtail-profile-static ringtail::profile-dependencies)
add_guest_program(work work.c)
add_guest_program(work-fp work.c)
# Without debug information, so that the stacks have no inlined frames.
target_compile_options(guest-work PRIVATE -O2 -g0 -fomit-frame-pointer)
target_compile_options(guest-work-fp PRIVATE -O2 -g0 -fno-omit-frame-pointer)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_compile_options(guest-work PRIVATE -mbranch-protection=pac-ret+leaf)
  target_compile_options(guest-work-fp PRIVATE
    -mbranch-protection=pac-ret -momit-leaf-frame-pointer)
endif()
