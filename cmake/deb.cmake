# `cpack` in the build folder makes cubesim_VERSION_ARCH.deb.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The cubesim project")
set(CPACK_PACKAGE_DESCRIPTION
  "Runs kernels on a model of the chip, and reports their results, timing and races.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What the binaries do not show: `cubesim run my.cpp` compiles against fmt's headers, and OpenBLAS
# is loaded only when a reference needs it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, libfmt-dev, libopenblas0")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, libsystemc-dev")
include(CPack)
