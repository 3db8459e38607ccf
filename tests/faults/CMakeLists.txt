# The program's own objects, linked once more so that any one call can be made to fail.
if(NOT RINGTAIL_PROFILE)
  return()
endif()

add_executable(ringtail-faulty inject.c $<TARGET_OBJECTS:ringtail-program>)
ringtail_configure(ringtail-faulty)
get_target_property(libraries ringtail-program LINK_LIBRARIES)
foreach(library ${libraries})
  # An imported target is known only in the folder that found it.
  if(library MATCHES "^PkgConfig::(.+)$")
    set(library ${${CMAKE_MATCH_1}_LDFLAGS})
  endif()
  target_link_libraries(ringtail-faulty PRIVATE ${library})
endforeach()
add_dependencies(ringtail-faulty ringtail-program)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS inject.c)
file(STRINGS inject.c replaced REGEX "^FAULT\\(")
list(TRANSFORM replaced REPLACE "^FAULT\\(([^,]+),.*" "LINKER:--wrap=\\1")
target_link_options(ringtail-faulty PRIVATE ${replaced} LINKER:--wrap=asprintf)
set_target_properties(ringtail-faulty PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
add_test(NAME faults.brief COMMAND Python3::Interpreter -B -m unittest -v test_faults.Brief
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(faults.brief PROPERTIES TIMEOUT 300
  ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli;RINGTAIL=$<TARGET_FILE:ringtail-program>")
