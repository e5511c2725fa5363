// The folder 1 has a file of each format, as version 1 wrote or read it. They are never remade.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cubesim/sim/support/text.h"
#include "support/command.h"

namespace cubesim::testing {
namespace {

using nlohmann::json;

class StoredFiles : public ::testing::Test, public Workspace {
 protected:
  StoredFiles() { std::filesystem::copy(source_path("tests/formats/1"), path("")); }
  json parsed(const Outcome& run) const {
    EXPECT_EQ(run.status, 0) << run.err;
    return json::parse(run.out);
  }
  std::vector<std::string> columns(const std::string& csv) const {
    const std::string text = read(csv);
    const auto names = split(std::string_view(text).substr(0, text.find('\n')), ',');
    return {names.begin(), names.end()};
  }
};

TEST_F(StoredFiles, TheRunGivesTheStoredOutputAndEachKeyOfTheStoredReport) {
  const json today = parsed(cubesim("run run.yaml --json")).flatten();
  EXPECT_EQ(today["/params/cores"], 2);
  EXPECT_TRUE(read("today.npy") == read("c.npy"));
  const json stored = json::parse(read("report.json")).flatten();
  for (const auto& entry : stored.items()) EXPECT_TRUE(today.contains(entry.key())) << entry.key();
}

TEST_F(StoredFiles, TheTraceHoldsItsRun) {
  const json stored = json::parse(read("report.json"));
  EXPECT_EQ(parsed(cubesim("trace summary trace.json --json"))["cycles"], stored["cycles"]);
  EXPECT_EQ(cubesim("trace view trace.json").status, 0);
}

TEST_F(StoredFiles, TheSweepGivesEachStoredColumn) {
  EXPECT_EQ(parsed(cubesim("sweep sweep.yaml --output today.csv --json"))["ok"], 4);
  EXPECT_THAT(columns("today.csv"), ::testing::IsSupersetOf(columns("sweep.csv")));
}

}  // namespace
}  // namespace cubesim::testing
