# The tests compile these themselves, each with the flags that it is about. This target is never
# built: it only tells clang-tidy how to read them.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(test-programs OBJECT EXCLUDE_FROM_ALL ${sources})
target_compile_definitions(test-programs PRIVATE _GNU_SOURCE)
