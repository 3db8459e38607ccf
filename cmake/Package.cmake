# The Debian package: one .deb with everything that is installed.

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The Ringtail authors")
string(CONCAT CPACK_PACKAGE_DESCRIPTION
  "The ringtail profiler, and the libraries libringtail and libringtail-profile\n"
  "in shared and static form, with their headers, pkg-config files and CMake\n"
  "package files.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/PackageLayout.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
if(RINGTAIL_PROFILE)
  # These are loaded when needed, so they are not among the libraries that are found by themselves.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4 | libcurl3-gnutls, ca-certificates, libisal2")
  # Names for libc's own functions; --debuginfod; and what linking libringtail-profile.a takes.
  string(JOIN ", " CPACK_DEBIAN_PACKAGE_SUGGESTS
    libc6-dbg libdw-dev libiberty-dev libzstd-dev libxxhash-dev libtraceevent-dev libbz2-dev
    liblzma-dev libdebuginfod1)
endif()

include(CPack)
