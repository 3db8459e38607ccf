# The layers of libringtail-profile, one by one, and its public interface.
if(NOT RINGTAIL_PROFILE)
  return()
endif()

foreach(topic condense dwarf escape expression fields file go inflate jit kernel_names limits object
    queue rows stack_roots symbols tasks threads waits)
  ringtail_add_test(${topic} ringtail-profile-static ringtail::profile-dependencies)
endforeach()
target_compile_options(test-profile-dwarf PRIVATE -g)
target_compile_options(test-profile-threads PRIVATE -fno-optimize-sibling-calls)
set_tests_properties(profile.threads PROPERTIES LABELS threads)

# These two compare our unwinder with other programs.
add_library(profile-tools OBJECT tool.c)
ringtail_configure(profile-tools)
foreach(topic libdwfl x86)
  ringtail_add_test(${topic} profile-tools ringtail-profile-static ringtail::profile-dependencies)
endforeach()
