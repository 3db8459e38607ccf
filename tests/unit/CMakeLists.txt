# Tests that need no perf support: fake_kernel.h stands in for the kernel.

add_library(unit-harness OBJECT encoder.c fake_files.c fake_kernel.c fake_records.c harness.c)
ringtail_configure(unit-harness)
target_link_libraries(unit-harness PUBLIC ringtail-static test-support)

set(replaced
  rt_system_perf_open rt_system_perf_ioctl rt_system_perf_read rt_system_perf_map
  rt_system_open rt_system_tracefs_mount rt_system_pidfd_open
  rt_system_limit_get rt_system_limit_set rt_system_page_size rt_system_now rt_file_write_all
  close munmap nanosleep geteuid malloc calloc realloc strdup strndup)
list(TRANSFORM replaced PREPEND LINKER:--wrap=)
target_link_options(unit-harness INTERFACE ${replaced})

add_custom_target(unit-tests)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
foreach(file ${files})
  string(REGEX REPLACE "^test_(.*)\\.c$" "\\1" name ${file})
  ringtail_add_test(${name} unit-harness)
  add_dependencies(unit-tests test-unit-${name})
endforeach()
set_tests_properties(unit.threads PROPERTIES LABELS threads)
