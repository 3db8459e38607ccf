# The layers of libringtail-profile, one by one, and its public interface.
if(NOT RINGTAIL_PROFILE)
  return()
endif()

foreach(topic escape expression fields file object queue symbols tasks threads)
  ringtail_add_test(${topic} ringtail-profile-static ringtail::profile-dependencies)
endforeach()
target_compile_options(test-profile-threads PRIVATE -fno-optimize-sibling-calls)
set_tests_properties(profile.threads PROPERTIES LABELS threads)
