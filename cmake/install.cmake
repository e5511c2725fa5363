# The installed tree names no prefix, so it can be moved as a whole.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(cubesim_cli PROPERTIES EXPORT_NAME cli INSTALL_RPATH $ORIGIN/${bin_to_lib})
# For dependencies outside the loader's own folders, as a SystemC built from source often is.
set_target_properties(cubesim cubesim_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS cubesim cubesim_cli EXPORT cubesim INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

foreach(folder sim models tools/runner tools/sweep)
  install(DIRECTORY ${folder}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/cubesim/${folder}
    FILES_MATCHING PATTERN *.h)
endforeach()
install(FILES tools/viewer/viewer.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/cubesim/tools/viewer)
install(DIRECTORY configs DESTINATION ${CMAKE_INSTALL_DATADIR}/cubesim)
install(DIRECTORY tools/calibrate DESTINATION ${CMAKE_INSTALL_DATADIR}/cubesim/tools
  PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES CHANGELOG.md README.md tools/viewer/web/chart.js.LICENSE
  DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cubesim)
install(EXPORT cubesim NAMESPACE cubesim:: FILE cubesim-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(cubesim-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/cubesim-config.cmake ${PROJECT_BINARY_DIR}/cubesim-config-version.cmake
  DESTINATION ${package_dir})
