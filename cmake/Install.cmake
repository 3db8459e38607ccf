# What is installed. Files find one another by relative paths, so the prefix can be chosen at
# installation, and moved afterwards.

include(CMakePackageConfigHelpers)

set(generated ${PROJECT_BINARY_DIR}/package-files)
set(packages ${CMAKE_INSTALL_LIBDIR}/cmake)

# Writes a pkg-config file that will lie in `home`. ARGN has DESCRIPTION, REQUIRES and PRIVATE.
function(ringtail_write_pc name output home libdir includedir)
  cmake_parse_arguments(pc "" "DESCRIPTION;REQUIRES" "PRIVATE" ${ARGN})
  cmake_path(RELATIVE_PATH libdir BASE_DIRECTORY ${home} OUTPUT_VARIABLE pc_libdir)
  cmake_path(RELATIVE_PATH includedir BASE_DIRECTORY ${home} OUTPUT_VARIABLE pc_includedir)
  list(JOIN pc_PRIVATE " " pc_private)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/library.pc.in ${output} @ONLY)
endfunction()

# Installs the pkg-config and CMake package files of a library. ARGN is as above.
function(ringtail_install_package name)
  ringtail_write_pc(${name} ${generated}/${name}.pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
    ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR} ${ARGN})
  install(FILES ${generated}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  # With the build folder in PKG_CONFIG_PATH, the libraries can be used where they were built.
  ringtail_write_pc(${name} ${PROJECT_BINARY_DIR}/${name}-uninstalled.pc ${PROJECT_BINARY_DIR}
    ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/include ${ARGN})

  # The interface only ever grows.
  write_basic_package_version_file(${generated}/${name}-config-version.cmake
    COMPATIBILITY AnyNewerVersion)
  install(FILES cmake/${name}-config.cmake ${generated}/${name}-config-version.cmake
    DESTINATION ${packages}/${name})
  install(EXPORT ${name}-targets NAMESPACE ringtail:: DESTINATION ${packages}/${name})
endfunction()

install(TARGETS ringtail ringtail-static EXPORT ringtail-targets)
install(DIRECTORY include/ringtail TYPE INCLUDE PATTERN profile.h EXCLUDE)
install(FILES LICENSE TYPE DOC)
ringtail_install_package(ringtail DESCRIPTION "Collects and decodes Linux perf events"
  PRIVATE -pthread)

if(NOT RINGTAIL_PROFILE)
  return()
endif()

# A program's own run path does not apply to the libraries that its libraries need.
set_property(TARGET ringtail-profile APPEND PROPERTY INSTALL_RPATH $ORIGIN)
install(TARGETS ringtail-profile EXPORT ringtail-profile-targets)
install(TARGETS ringtail-profile-static EXPORT ringtail-profile-static-targets)
install(EXPORT ringtail-profile-static-targets NAMESPACE ringtail::
  DESTINATION ${packages}/ringtail-profile)
install(FILES cmake/ringtail-profile-dependencies.cmake DESTINATION ${packages}/ringtail-profile)
install(FILES include/ringtail/profile.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ringtail)

# The dependencies are given as flags. Under Requires.private, pkg-config would demand their
# development files even of a program that links the shared library.
cmake_path(GET RINGTAIL_IBERTY_LIBRARY PARENT_PATH iberty_folder)
set(private -L${iberty_folder} -liberty ${RINGTAIL_LIBRARIES_STATIC_LDFLAGS} -pthread)
foreach(folder ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
  list(REMOVE_ITEM private -L${folder})
endforeach()
ringtail_install_package(ringtail-profile DESCRIPTION "Turns perf samples into named stacks"
  REQUIRES "ringtail >= ${PROJECT_VERSION}" PRIVATE ${private})

install(TARGETS ringtail-program)
install(FILES docs/ringtail.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
# systemd looks in lib whatever the architecture. Nothing enables the unit.
install(FILES scripts/ringtail.service DESTINATION lib/systemd/system)
install(FILES scripts/ringtail.bash RENAME ringtail
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
