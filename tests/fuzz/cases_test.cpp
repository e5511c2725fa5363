#include <gtest/gtest.h>

#include <filesystem>

#include "cubesim/sim/support/input_file.h"
#include "fuzz/targets.h"
#include "support/command.h"

namespace cubesim::fuzz {
namespace {

// Each file in cases/TARGET once broke that target, or is a seed for it.
TEST(Fuzz, StoredCasesRunOrAreRefused) {
  for (const Target& target : kTargets) {
    const std::string folder = testing::source_path("tests/fuzz/cases/" + std::string(target.name));
    for (const auto& file : std::filesystem::directory_iterator(folder))
      EXPECT_NO_THROW(target(read_whole_file(file.path()))) << file.path();
  }
}

}  // namespace
}  // namespace cubesim::fuzz
