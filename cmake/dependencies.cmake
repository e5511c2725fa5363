find_package(PkgConfig REQUIRED)
pkg_check_modules(SystemC REQUIRED IMPORTED_TARGET GLOBAL systemc)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(muParser REQUIRED IMPORTED_TARGET muparser)
find_package(Boost 1.74 REQUIRED COMPONENTS context program_options)
find_package(fmt 9 REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(simdjson 3 REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)

find_file(CUBESIM_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js
  DOC "Chart.js 3 as one script, which the HTML pages embed")
if(NOT CUBESIM_CHART_JS)
  message(FATAL_ERROR "Chart.js was not found. Install Debian's libjs-chart.js, or pass "
    "-DCUBESIM_CHART_JS=FILE with dist/chart.min.js of the npm package chart.js@3.9.1.")
endif()

# Debian builds SystemC as C++17, and the library's symbols say so.
set_property(TARGET PkgConfig::SystemC APPEND PROPERTY
  INTERFACE_COMPILE_DEFINITIONS SC_CPLUSPLUS=201703L)
