# Uses the libraries from outside the checkout, as another project does. A library built with a
# sanitizer links only into a program built with it.
if(RINGTAIL_SANITIZE OR NOT RINGTAIL_INSTALL OR NOT RINGTAIL_PROFILE)
  return()
endif()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
set(environment
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli
  RINGTAIL_BUILD=${PROJECT_BINARY_DIR}
  RINGTAIL_LIBDIR=${CMAKE_INSTALL_LIBDIR}
  RINGTAIL_VERSION=${PROJECT_VERSION})
foreach(name prefix interface package fetch_content)
  add_test(NAME install.${name} COMMAND Python3::Interpreter -B -m unittest -v test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(install.${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endforeach()
# Installing and packaging write a manifest into the build folder.
set_tests_properties(install.prefix install.interface install.package PROPERTIES
  RESOURCE_LOCK build-folder)
