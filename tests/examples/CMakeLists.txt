# Runs the examples that this build made, and checks what they print.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

function(add_examples_test name class)
  add_test(NAME examples.${name}
    COMMAND Python3::Interpreter -B -m unittest -v test_examples.${class}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(examples.${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli;RINGTAIL_EXAMPLES=${PROJECT_BINARY_DIR}/examples")
endfunction()

add_examples_test(core Core)
if(RINGTAIL_PROFILE)
  add_examples_test(profile Profile)
endif()

add_examples_test(threads Threads)
set_tests_properties(examples.threads PROPERTIES LABELS threads)
add_custom_target(test-examples-threads)
add_dependencies(test-examples-threads ringtail-example-drain_cpus)
