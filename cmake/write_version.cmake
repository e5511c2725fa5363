# A script: writes OUTPUT, which defines full_version() from VERSION and the contents of FILES.
set(digests "")
foreach(file IN LISTS FILES)
  file(SHA256 ${file} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING ${digest} 0 8 digest)
file(WRITE ${OUTPUT} "#include \"cubesim/tools/runner/version.h\"
std::string_view cubesim::full_version() { return \"${VERSION}+${digest}\"; }
")
