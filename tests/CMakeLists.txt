find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

add_library(test-support STATIC support/seeds.c support/test.c)
ringtail_configure(test-support)
target_include_directories(test-support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test-support PUBLIC PkgConfig::CMOCKA Threads::Threads)

# Builds test_NAME.c of the current folder, linked with the libraries in ARGN, as the test
# FOLDER.NAME and the target test-FOLDER-NAME.
function(ringtail_add_test name)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(target test-${folder}-${name})
  add_executable(${target} test_${name}.c)
  ringtail_configure(${target})
  target_link_libraries(${target} PRIVATE ${ARGN} test-support)
  add_test(NAME ${folder}.${name} COMMAND ${target})
  set_tests_properties(${folder}.${name} PROPERTIES TIMEOUT 300)
endfunction()

# Each folder with a CMakeLists.txt is a suite. docs/testing.md says what belongs where.
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# What a build with ThreadSanitizer needs: each suite's test_threads.c, labelled "threads".
add_custom_target(thread-tests)
get_property(folders DIRECTORY PROPERTY SUBDIRECTORIES)
foreach(folder ${folders})
  cmake_path(GET folder FILENAME suite)
  if(TARGET test-${suite}-threads)
    add_dependencies(thread-tests test-${suite}-threads)
  endif()
endforeach()
