#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cubesim/tools/sweep/catlass.h"
#include "support/command.h"

namespace cubesim::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using CsvRow = std::map<std::string, std::string>;

std::vector<CsvRow> read_csv(const std::string& text) {
  std::vector<std::string> header;
  std::vector<CsvRow> rows;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::vector<std::string> cells(1);
    bool is_quoted = false;
    for (const char letter : line) {
      if (letter == '"') {
        is_quoted = !is_quoted;
      } else if (letter == ',' && !is_quoted) {
        cells.emplace_back();
      } else {
        cells.back() += letter;
      }
    }
    if (header.empty()) {
      header = cells;
      continue;
    }
    EXPECT_EQ(cells.size(), header.size()) << line;
    CsvRow& row = rows.emplace_back();
    for (std::size_t i = 0; i < cells.size(); ++i) row[header.at(i)] = cells[i];
  }
  return rows;
}

std::string vector_add(const std::string& tiles) {
  return fmt::format(
      "kernel: elementwise\nparams: {{dtype: fp32, n: 98432, stages: 1}}\nsweep:\n  tile: {}\n",
      tiles);
}

TEST(Sweep, EveryExampleHasAVerifiedWinner) {
  const Workspace work;
  int examples = 0;
  for (const auto& file : std::filesystem::directory_iterator(source_path("configs/sweeps"))) {
    const Outcome run = work.cubesim("sweep --json " + file.path().string());
    ASSERT_EQ(run.status, 0) << file << run.err;
    const auto report = nlohmann::json::parse(run.out);
    EXPECT_EQ(read_csv(work.read(report["output"])).size(), report["points"]);
    EXPECT_FALSE(report["winners"].empty());
    for (const auto& winner : report["winners"]) EXPECT_EQ(winner["verified"], true) << file;
    ++examples;
  }
  EXPECT_GE(examples, 3);
}

TEST(Sweep, EveryPointHasARowThatEqualsItsOwnRunForAnyJobs) {
  const Workspace work;
  work.write("s.yaml", vector_add("[16, 256, 65536, 512, 1024, 2048]"));
  ASSERT_EQ(work.cubesim("sweep s.yaml --jobs 1").status, 0);
  ASSERT_EQ(work.cubesim("sweep s.yaml --jobs 5 --output five.csv").status, 0);
  EXPECT_EQ(work.read("s.csv"), work.read("five.csv"));

  std::vector<CsvRow> rows = read_csv(work.read("s.csv"));
  ASSERT_EQ(rows.size(), 6);
  EXPECT_EQ(rows.back()["tile"], "65536");
  EXPECT_EQ(rows.back()["status"], "invalid");
  EXPECT_EQ(rows.back()["cycles"], "");
  EXPECT_THAT(rows.back()["reason"], HasSubstr("786432"));
  rows.pop_back();
  for (CsvRow& row : rows) {
    const Outcome run = work.cubesim(
        "run elementwise --json --dtype fp32 --n 98432 --stages 1 --tile " + row["tile"]);
    EXPECT_EQ(nlohmann::json::parse(run.out)["cycles"].dump(), row["cycles"]);
  }
}

TEST(Sweep, WithNoValidPointThereIsNoWinner) {
  const Workspace work;
  work.write("s.yaml", vector_add("[65536, 131072]"));
  const Outcome run = work.cubesim("sweep s.yaml");
  EXPECT_NE(run.status, 0);
  EXPECT_THAT(run.err, HasSubstr("no winner"));
  EXPECT_EQ(read_csv(work.read("s.csv")).size(), 2);
}

TEST(Sweep, ResumesFromAJournalCutInsideARow) {
  const Workspace work;
  work.write("s.yaml", vector_add("{from: 256, to: 4096, step: 256}"));
  ASSERT_EQ(work.cubesim("sweep s.yaml").status, 0);
  const std::string whole = work.read("s.csv");
  const std::string journal = work.read(".s.csv.journal");
  work.write(".s.csv.journal", journal.substr(0, journal.size() / 2));
  EXPECT_THAT(work.shell("rm s.csv && cubesim sweep s.yaml").err, HasSubstr("were kept"));
  EXPECT_EQ(work.read("s.csv"), whole);
}

TEST(Sweep, ReusesNoRowAfterTheSweepOrItsProfileChanges) {
  const Workspace work;
  work.write("chip.yaml", "extends: 910b2\n");
  work.write("s.yaml", vector_add("[256, 512]") + "chip: chip.yaml\n");
  ASSERT_EQ(work.cubesim("sweep s.yaml").status, 0);
  for (const auto& [name, text] :
       {std::pair<std::string, std::string>{"chip.yaml", "extends: 910b4\n"},
        {"s.yaml", vector_add("[256, 1024]") + "chip: chip.yaml\n"}}) {
    const std::string before = work.read("s.csv");
    work.write(name, text);
    const Outcome run = work.cubesim("sweep s.yaml");
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.err, Not(HasSubstr("were kept")));
    EXPECT_NE(work.read("s.csv"), before);
  }
}

TEST(Sweep, ReplacesAnotherFileOnlyWhenAsked) {
  const Workspace work;
  work.write("s.yaml", vector_add("[256]"));
  work.write("s.csv", "my,data\n");
  EXPECT_EQ(work.cubesim("sweep s.yaml").status, 2);
  EXPECT_EQ(work.read("s.csv"), "my,data\n");
  EXPECT_EQ(work.cubesim("sweep s.yaml --overwrite").status, 0);
  EXPECT_EQ(read_csv(work.read("s.csv")).size(), 1);
}

TEST(Sweep, NoOutputReplacesAFileThatIsRead) {
  const Workspace work;
  work.write("mine.yaml", "extends: 950\n");
  work.write("s.yaml", "chip: mine.yaml\n" + vector_add("[256]"));
  work.write("r.yaml", "kernel: empty\nchip: mine.yaml\n");
  for (const char* command :
       {"sweep s.yaml --overwrite --output s.yaml", "sweep s.yaml --report mine.yaml",
        "run r.yaml --trace r.yaml", "run r.yaml --trace mine.yaml", "tune r.yaml --trace r.yaml"})
    EXPECT_THAT(work.cubesim(command).err, HasSubstr("would replace the input")) << command;
  EXPECT_THAT(work.cubesim("sweep s.yaml --output s.csv.gz").err, HasSubstr("not compressed"));
}

TEST(Sweep, FormulasSeeTheNumbersThatThePointGets) {
  const Workspace work;
  work.write("s.yaml",
             "kernel: sparse_matmul\nparams: {m: 128, n: 256, k: 256}\nwhere: density <= 0.3\n"
             "sweep: {density: {from: 0.1, to: 0.5, step: 0.1}}\n");
  ASSERT_EQ(work.cubesim("sweep s.yaml --no-verify").status, 0);
  EXPECT_EQ(read_csv(work.read("s.csv")).size(), 3);
  work.write("z.yaml",
             "kernel: matmul\nparams: {m: 16, n: 16, k: 16}\nwhere: scale != 0\n"
             "sweep: {scale: {from: -0.3, to: 0.3, step: 0.1}}\n");
  work.cubesim("sweep z.yaml --no-verify");
  EXPECT_EQ(read_csv(work.read("z.csv")).size(), 6);

  ASSERT_EQ(work.cubesim("run matmul --m 32 --n 32 --k 32 --out c=a.npy").status, 0);
  work.write("t.yaml",
             "kernel: matmul\ninputs: {a: a.npy}\nsweep: {l1_m: [16]}\nwhere: l1_m < m\n");
  EXPECT_THAT(work.cubesim("sweep t.yaml").err, HasSubstr("'m' has no number here"));
}

TEST(Sweep, APointThatDiesCostsOnlyItselfAndTextStaysText) {
  const Workspace work;
  work.write("k.cpp", R"cpp(#include <cubesim/sim/api/kernel.h>

#include <csignal>
                            struct K : cubesim::Kernel {
                              cubesim::Param<std::string> act{*this, "act", "none", "what to do"};
                              void plan(cubesim::Plan&) override {}
                              void run(cubesim::Core& core) const override {
                                if (*act == "kill") std::raise(SIGKILL);
                                if (*act == "null") *static_cast<volatile int*>(nullptr) = 1;
                                if (*act == "wait") core.wait_flag({cubesim::Pipe::MTE2, cubesim::Pipe::M, 0});
                              }
                            };
                            CUBESIM_KERNEL(K, "k", "misbehaves");
  )cpp");
  work.write("s.yaml", "kernel: k.cpp\nsweep: {act: [kill, 'null', wait, '=1+1', none]}\n");
  const Outcome run = work.cubesim("sweep s.yaml --jobs 1");
  ASSERT_EQ(run.status, 0) << run.err;
  CsvRow statuses;
  for (CsvRow& row : read_csv(work.read("s.csv"))) statuses[row["act"]] = row["status"];
  EXPECT_EQ(statuses, (CsvRow{{"kill", "crashed"},
                              {"null", "crashed"},
                              {"wait", "fault"},
                              {"'=1+1", "ok"},
                              {"none", "ok"}}));
}

TEST(Sweep, BadInputNamesTheLineAndTheCauseBeforeAnythingRuns) {
  const Workspace work;
  for (const auto& [line, cause] : std::map<std::string, std::string>{
           {"  l1_nn: [16]", "did you mean 'l1_n'"},
           {"  L1-M: [16]", "twice"},
           {"  l1_n: []", "empty"},
           {"  l1_n: {from: 64, to: 16}", "backward"},
           {"  l1_n: {from: 16, to: 64, step: 0}", "must be above 0"},
           {"where: ['l1_m >']", "bad expression"},
           {"where: ['l1_m = 16']", "would assign"},
           {"derive: {l0_m: l1_mm}", "unknown name"},
           {"derive: {k: k * 2}", "derive it earlier"},
           {"derive: {m: n, n: l1_m}", "derive it earlier"},
           {"wher: ['l1_m > 0']", "did you mean 'where'"}}) {
    work.write("s.yaml", "kernel: matmul\nsweep:\n  l1_m: [16, 32]\n" + line + "\n");
    const Outcome run = work.cubesim("sweep s.yaml");
    EXPECT_EQ(run.status, 2) << line;
    EXPECT_THAT(run.err, AllOf(HasSubstr("s.yaml:4"), HasSubstr(cause)));
  }
  work.write("s.yaml", "kernel: matmul\nsweep: {m: {from: 1, to: 9000}, n: {from: 1, to: 9000}}\n");
  EXPECT_THAT(work.cubesim("sweep s.yaml").err, HasSubstr("81000000 points"));
  work.write("s.yaml", "kernel: matmul\nsweep: {m: {from: 1, to: 1000001}}\n");
  EXPECT_THAT(work.cubesim("sweep s.yaml").err, HasSubstr("1000001 points to run"));
  EXPECT_FALSE(work.has("s.csv"));
}

TEST(Tune, ItsCommandHasTheFlagThatOverrodeTheRunFile) {
  const Workspace work;
  work.write("r.yaml", "kernel: elementwise\nparams: {n: 1000}\n");
  const Outcome run = work.cubesim("tune r.yaml --n 2000");
  EXPECT_THAT(run.out, AllOf(HasSubstr("--n 2000"), Not(HasSubstr("--n 1000"))));
  EXPECT_THAT(work.cubesim("tune r.yaml --JSON").out, HasSubstr("\"cycles\""));
}

TEST(Tune, TheCapacityRulesKeepThePublishedCounts) {
  const sweep::catlass::Grid wide{64, {64, 384}, {64, 384}, {64, 512}, {64, 128}};
  const auto counts = [&](const std::string& chip, DType dtype) {
    const auto count = [&](const sweep::catlass::Grid& grid) {
      const auto found =
          sweep::catlass::basic_space(load_chip(chip), {{dtype}, {dtype}, {dtype}}, "", grid);
      return std::ssize(found.points) + found.dropped;
    };
    return std::vector<Index>{count({}), count(wide)};
  };
  EXPECT_EQ(counts("910b2", DType::int8), (std::vector<Index>{1701, 212}));
  EXPECT_EQ(counts("950", DType::int8), (std::vector<Index>{1701, 320}));
  EXPECT_EQ(counts("910b2", DType::fp16), (std::vector<Index>{1701, 110}));
  EXPECT_EQ(counts("950", DType::fp16), (std::vector<Index>{1701, 127}));
  EXPECT_EQ(counts("910b2", DType::fp32), (std::vector<Index>{709, 29}));
  EXPECT_EQ(counts("950", DType::fp32), (std::vector<Index>{709, 29}));
}

TEST(Tune, TheBasicSpaceIsNumberedAndWrittenAsCatlassDoes) {
  const Workspace work;
  const Outcome run =
      work.cubesim("tune --space=basic --m=64 --n=256 --k=256 --device=3 --output=out/all");
  ASSERT_EQ(run.status, 0) << run.err;
  std::vector<CsvRow> rows = read_csv(work.read("out/all.csv"));
  ASSERT_EQ(rows.size(), 1701);
  EXPECT_EQ(rows[488]["case_id"], "489");
  EXPECT_EQ(rows[488]["device_id"], "3");
  EXPECT_THAT(rows[488]["description"], HasSubstr("_64x128x128_64x128x64_swizzle3x0"));
  EXPECT_THAT(rows[1700]["description"], HasSubstr("_128x256x256_128x256x64_"));
}

TEST(Tune, TheSearchComesWithinOnePercentOfRunningEveryPoint) {
  const Workspace work;
  const auto best = [&](const std::string& space) {
    const Outcome run = work.cubesim(
        "tune matmul --json --m 40 --n 100 --k 200 --order linear --shuffle-k false --preload "
        "false --l0c-stages 1 --l0-stages 2 --cores 8 --space " +
        space);
    EXPECT_EQ(run.status, 0) << run.err;
    return nlohmann::json::parse(run.out)["time_us"].get<double>();
  };
  EXPECT_LE(best("search"), 1.01 * best("full"));
}

}  // namespace
}  // namespace cubesim::testing
