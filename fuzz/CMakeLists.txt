# The fuzz targets, as one program. See docs/fuzzing.md.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(fuzz-targets OBJECT EXCLUDE_FROM_ALL ${sources})
ringtail_configure(fuzz-targets)
target_include_directories(fuzz-targets PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz-targets PUBLIC
  ringtail-profile-static ringtail::profile-dependencies test-support)
# In any other build, the objects only tell clang-tidy how to read their files.
if(NOT RINGTAIL_SANITIZE MATCHES fuzzer-no-link)
  return()
endif()

add_executable(ringtail-fuzz ${PROJECT_SOURCE_DIR}/tests/unit/fake_files.c)
ringtail_configure(ringtail-fuzz)
target_link_libraries(ringtail-fuzz PRIVATE fuzz-targets)
set(replaced rt_object_open_file realpath
  rt_system_open rt_system_perf_ioctl rt_system_pidfd_open rt_system_tracefs_mount)
list(TRANSFORM replaced PREPEND LINKER:--wrap=)
target_link_options(ringtail-fuzz PRIVATE -fsanitize=fuzzer ${replaced})
set_target_properties(ringtail-fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
