// The manual's examples are run, not trusted. After a change to the timing or to a message,
//
//   CUBESIM_UPDATE_DOCS=1 ctest --test-dir build -R Docs
//
// writes the current output under each command of the pages' `console` blocks.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <regex>
#include <sstream>

#include "support/command.h"

namespace cubesim::testing {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using ::testing::HasSubstr;

std::string read_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// `page`, with what each command of its console blocks prints now.
std::string with_current_output(const std::string& page, const Workspace& work) {
  std::istringstream lines(page);
  std::string result;
  bool in_console = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      in_console = line == "```console";
    } else if (in_console && !line.starts_with("$ ")) {
      continue;
    }
    result += line + '\n';
    if (in_console && line.starts_with("$ "))
      result += work.shell("exec 2>&1; " + line.substr(2)).out;
  }
  return result;
}

void expect_current_output(const fs::path& page, const Workspace& work) {
  const std::string shown = read_file(page);
  const std::string current = with_current_output(shown, work);
  if (std::getenv("CUBESIM_UPDATE_DOCS") == nullptr) {
    EXPECT_EQ(shown, current) << page << " is stale; run this test with CUBESIM_UPDATE_DOCS=1";
  } else if (shown != current) {
    std::ofstream(page) << current;
  }
}

Json run_step(const Workspace& work, const std::string& arguments) {
  return Json::parse(work.cubesim("run --json " + arguments).out);
}

double busy(const Json& report, const char* pipe) { return report["pipes"][pipe]["busy_ratio"]; }
double cycles(const Json& report) { return report["cycles"]; }

void expect_each_step_to_help(const Workspace& work) {
  const auto verified = [&](const std::string& step) {
    const Json ragged = run_step(work, step + " --chip 950 --m 200 --n 300 --k 70");
    EXPECT_EQ(ragged["status"], "ok") << step << ragged["diagnostics"];
    Json report = run_step(work, step);
    EXPECT_EQ(report["status"], "ok") << step << report["diagnostics"];
    EXPECT_EQ(report["verified"], true) << step;
    return report;
  };
  const Json serial = verified("1_serial.cpp");
  const Json buffered = verified("3_double_buffers.cpp");
  const Json unit_flag = verified("4_unit_flag.cpp");
  const Json many = verified("5_many_cores.cpp");

  const auto front_end = [](const Json& report) {
    return busy(report, "mte2") + busy(report, "mte1") + busy(report, "cube");
  };
  EXPECT_LE(front_end(serial), 1);
  EXPECT_GT(front_end(buffered), 1);
  EXPECT_LT(cycles(buffered), 0.6 * cycles(serial));

  EXPECT_LT(cycles(unit_flag), cycles(buffered));
  EXPECT_LE(busy(buffered, "cube") + busy(buffered, "fixpipe"), 1);
  EXPECT_GT(busy(unit_flag, "cube") + busy(unit_flag, "fixpipe"), 1);
  EXPECT_GT(busy(unit_flag, "cube"), 0.9);

  for (const Json* report : {&serial, &unit_flag}) {
    EXPECT_GT(busy(*report, "mte2"), busy(*report, "cube"));
    EXPECT_EQ((*report)["bound_by"], "cube");
  }

  const double speedup = cycles(unit_flag) / cycles(many);
  EXPECT_GT(speedup, 8);
  EXPECT_LT(speedup, many["params"]["cores"].get<double>());
  EXPECT_LT(busy(many, "cube"), busy(unit_flag, "cube"));
}

void expect_races_to_be_found(const Workspace& work) {
  EXPECT_NEAR(cycles(run_step(work, "2_missing_flag.cpp --timing-only")) /
                  cycles(run_step(work, "1_serial.cpp --timing-only")),
              1, 0.01);
  for (const std::string arguments : {"2_missing_flag.cpp", "4_unit_flag.cpp --cores 2"}) {
    const Json report = run_step(work, arguments + " --timing-only");
    EXPECT_EQ(report["status"], "fault") << arguments;
    ASSERT_EQ(report["diagnostics"].size(), 1) << arguments;
    EXPECT_EQ(report["diagnostics"][0]["kind"], "race") << arguments;
  }
}

// One test, so that each kernel is compiled once.
TEST(Docs, TutorialStepsBehaveAsTheTextSays) {
  const Workspace work;
  fs::copy(source_path("docs/tutorial"), work.path(""));
  expect_each_step_to_help(work);
  expect_races_to_be_found(work);
  expect_current_output(source_path("docs/tutorial.md"), work);
}

TEST(Docs, VectorExampleVerifiesOnBothGenerations) {
  const Workspace work;
  fs::create_directory_symlink(source_path("docs"), work.path("docs"));
  for (const std::string chip : {"910b2", "950"}) {
    for (const std::string shape : {"1 --cols 1", "77 --cols 65 --cores 2", "500 --cols 1024"}) {
      const Json report = run_step(
          work, fmt::format("docs/vector/row_softmax.cpp --chip {} --rows {}", chip, shape));
      EXPECT_EQ(report["status"], "ok") << chip << ' ' << shape << report["diagnostics"];
      EXPECT_EQ(report["verified"], true) << chip << ' ' << shape;
    }
  }
  expect_current_output(source_path("docs/vector.md"), work);
}

TEST(Docs, PagesQuoteTheirKernelsAsTheyAre) {
  const auto unindented = [](const std::string& code) {
    return std::regex_replace(code, std::regex("\n +"), "\n");
  };
  for (const std::string name : {"tutorial", "vector"}) {
    std::string kernels;
    for (const auto& file : fs::directory_iterator(source_path("docs/" + name)))
      kernels += unindented(read_file(file));

    const std::string page = read_file(source_path("docs/" + name + ".md"));
    const std::regex block("```cpp(\n[^`]*)```");
    const std::sregex_iterator first(page.begin(), page.end(), block);
    ASSERT_NE(first, std::sregex_iterator{}) << name;
    for (auto quote = first; quote != std::sregex_iterator{}; ++quote)
      EXPECT_THAT(kernels, HasSubstr(unindented(quote->str(1)))) << name;
  }
}

TEST(Docs, OtherPagesShowCurrentOutput) {
  const Workspace work;
  fs::create_directory_symlink(fs::path(CUBESIM_COMMAND).parent_path(), work.path("build"));
  fs::create_directory_symlink(source_path("traces"), work.path("traces"));
  expect_current_output(source_path("README.md"), work);
  for (const auto& file : fs::directory_iterator(source_path("docs"))) {
    const bool has_own_kernels = fs::is_directory(fs::path(file).replace_extension());
    if (file.path().extension() == ".md" && !has_own_kernels) expect_current_output(file, work);
  }
}

}  // namespace
}  // namespace cubesim::testing
