set(routes install fetch_content wheel)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND routes deb)
endif()

foreach(route IN LISTS routes)
  add_test(NAME Packaging.${route}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${route} ${PROJECT_BINARY_DIR} $<CONFIG>)
  # Installing and packing both write a manifest into the build folder.
  set_tests_properties(Packaging.${route} PROPERTIES
    ENVIRONMENT CXX=${CMAKE_CXX_COMPILER} RESOURCE_LOCK install_manifest TIMEOUT 600)
endforeach()
