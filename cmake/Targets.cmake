# How every C target of the project is compiled.

# Warnings and sanitizers.
function(ringtail_enable_checks target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef
    -Wno-missing-field-initializers $<$<BOOL:${RINGTAIL_WERROR}>:-Werror>)
  if(RINGTAIL_SANITIZE)
    target_compile_options(${target} PRIVATE
      -fsanitize=${RINGTAIL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${RINGTAIL_SANITIZE})
  endif()
endfunction()

# The same for code that may use the private headers.
function(ringtail_configure target)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  ringtail_enable_checks(${target})
endfunction()

# Objects that go into both the shared and the static form of a library.
function(ringtail_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  ringtail_configure(${target})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
endfunction()

# Makes NAME (shared) and NAME-static from the objects in ARGN, and the aliases ringtail::NAME and
# ringtail::NAME-static. The version script NAME.map lists what the shared one exports.
function(ringtail_add_library name)
  add_library(${name} SHARED ${ARGN})
  add_library(${name}-static STATIC ${ARGN})
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/${name}.map)
  target_link_options(${name} PRIVATE LINKER:--version-script=${script})
  if(NOT RINGTAIL_SANITIZE)
    target_link_options(${name} PRIVATE LINKER:-z,defs)
  endif()
  # The interface only ever grows, so the soname never changes.
  set_target_properties(${name} PROPERTIES
    SOVERSION 1 LINK_DEPENDS ${script})
  foreach(target ${name} ${name}-static)
    ringtail_configure(${target})
    add_library(ringtail::${target} ALIAS ${target})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    target_link_libraries(${target} PRIVATE Threads::Threads)
    target_include_directories(${target} INTERFACE
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  endforeach()
endfunction()
