# CPack runs this on the staged files. Debian calls a licence "copyright", and compresses manuals.

set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
file(RENAME ${share}/doc/ringtail/LICENSE ${share}/doc/ringtail/copyright)
file(GLOB manuals ${share}/man/man*/*)
if(manuals)
  execute_process(COMMAND gzip -9 --no-name ${manuals} COMMAND_ERROR_IS_FATAL ANY)
endif()
