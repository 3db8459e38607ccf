# The program, run as a user runs it. Each test_*.py is one test.
if(NOT RINGTAIL_PROFILE)
  return()
endif()

# The tests find it by its place in the build folder.
add_executable(print-frames print_frames.c)
ringtail_configure(print-frames)
target_link_libraries(print-frames PRIVATE ringtail-profile-static)

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file ${files})
  string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" name ${file})
  add_test(NAME cli.${name} COMMAND Python3::Interpreter -B -m unittest -v test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cli.${name} PROPERTIES TIMEOUT 300
    ENVIRONMENT "RINGTAIL=$<TARGET_FILE:ringtail-program>;RINGTAIL_SANITIZE=${RINGTAIL_SANITIZE}")
endforeach()
