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

if(NOT RINGTAIL_PROFILE)
  return()
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Dependencies.cmake)
sources_in(profile object process unwind symbol tracepoint perfdata profile recorder export)

set(viewer ${PROJECT_SOURCE_DIR}/viewer)
set(embed ${PROJECT_SOURCE_DIR}/cmake/EmbedViewer.cmake)
set(page ${CMAKE_CURRENT_BINARY_DIR}/html_page.c)
file(GLOB page_parts CONFIGURE_DEPENDS ${viewer}/*.js ${viewer}/*.css ${viewer}/*.html)
add_custom_command(OUTPUT ${page} DEPENDS ${embed} ${page_parts} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DVIEWER=${viewer} -DOUTPUT=${page} -P ${embed})

ringtail_add_objects(ringtail-profile-objects ${profile} ${page})
target_link_libraries(ringtail-profile-objects PRIVATE ringtail::profile-dependencies)
ringtail_add_library(ringtail-profile $<TARGET_OBJECTS:ringtail-profile-objects>)
# The shared core hides its base objects, so the shared profile library has its own copy.
target_sources(ringtail-profile PRIVATE $<TARGET_OBJECTS:ringtail-base-objects>)
target_link_libraries(ringtail-profile PUBLIC ringtail PRIVATE ringtail::profile-dependencies)
target_link_libraries(ringtail-profile-static
  PUBLIC ringtail-static PRIVATE ringtail::profile-dependencies)
