# `make deb`. The MPI program has a package of its own, so that the rest does not need Open MPI.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The tilewright project" CACHE STRING "The packages' Maintainer field")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_MAIN_PACKAGE_NAME tilewright)
set(CPACK_DEBIAN_MAIN_DESCRIPTION "The command, the C libraries and their headers, and the manual.")
# For the NIR decoder, which is inside the binaries, where dpkg-shlibdeps does not look.
set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS "liblzf1, libsz2")
set(CPACK_DEBIAN_MPI_DESCRIPTION "Lets mpirun share a sweep between machines.")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "tilewright (= ${PROJECT_VERSION}), openmpi-bin")
include(CPack)
