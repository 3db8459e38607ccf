# The C files of each folder given.
function(sources_in variable)
  list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

sources_in(base base)
sources_in(core record ring event session)
ringtail_add_objects(ringtail-base-objects ${base})
ringtail_add_objects(ringtail-objects ${core})
ringtail_add_library(ringtail
  $<TARGET_OBJECTS:ringtail-base-objects> $<TARGET_OBJECTS:ringtail-objects>)
