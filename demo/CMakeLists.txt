add_executable(word-count EXCLUDE_FROM_ALL word_count.c)
target_compile_options(word-count PRIVATE -O2 -fomit-frame-pointer)
set_target_properties(word-count PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
