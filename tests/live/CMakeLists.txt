# Tests against the running kernel. They watch only processes that they start, and change no
# setting of the machine.
add_library(live-rig STATIC rig.c puppet.c)
ringtail_configure(live-rig)
target_link_libraries(live-rig PUBLIC ringtail-static test-support)
# The kernel walks frame pointers, and names mappings by their build id.
target_compile_options(live-rig PUBLIC -fno-omit-frame-pointer -fno-optimize-sibling-calls)
target_link_options(live-rig PUBLIC LINKER:--build-id)

add_custom_target(test-live)
foreach(topic
    attach commands control counting event fallbacks groups inheritance limits loss probes reading
    samples side_band synthetic targets threads tracepoints unprivileged)
  ringtail_add_test(${topic} live-rig)
  add_dependencies(test-live test-live-${topic})
endforeach()

target_link_options(test-live-fallbacks PRIVATE LINKER:--wrap=rt_system_perf_open)
set_tests_properties(live.threads PROPERTIES LABELS threads)
