# Compares the public interface with that of the last release. Sanitizers do not change it.
if(RINGTAIL_SANITIZE OR NOT RINGTAIL_PROFILE)
  return()
endif()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
add_test(NAME abi.baseline COMMAND Python3::Interpreter -B -m unittest -v test_abi
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(abi.baseline PROPERTIES TIMEOUT 300
  ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli;RINGTAIL_BUILD=${PROJECT_BINARY_DIR}")
