#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "cubesim/sim/support/text.h"
#include "cubesim/sim/trace/diff.h"
#include "support/command.h"

namespace cubesim::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kProduct =
    "run matmul --m 256 --n 256 --k 256 --l1-m 128 --l1-n 128 --l1-k 64 --l0-k 64 --cores 4";

class TraceCommand : public ::testing::Test, protected Workspace {
 protected:
  json output(const std::string& arguments) const {
    const Outcome outcome = cubesim(arguments + " --json");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }
  json traced(const std::string& flags = "") const {
    return output(fmt::format("{} --trace t.json {}", kProduct, flags));
  }
  void expect_refusal(const std::string& arguments, const std::string& message) const {
    const Outcome outcome = cubesim(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message)) << arguments;
  }

  // Returns the count of arrows.
  int expect_well_formed(const json& events) const {
    std::map<int, std::vector<const json*>> lanes;
    for (const json& event : events) {
      if (event["ph"] == "C") {
        EXPECT_EQ(event["args"].size(), 1) << event;
      }
      if (event["ph"] != "X") continue;
      std::vector<const json*>& lane = lanes[event["tid"]];
      EXPECT_GE(event["ts"].get<double>(), lane.empty() ? 0 : end_of(*lane.back()) - 1e-9) << event;
      lane.push_back(&event);
    }
    std::map<int, double> open;
    int arrows = 0;
    for (const json& event : events) {
      const bool starts = event["ph"] == "s";
      if (!starts && event["ph"] != "f") continue;
      const double time = event["ts"];
      EXPECT_TRUE(std::ranges::any_of(lanes[event["tid"]], [&](const json* slice) {
        return (*slice)["ts"] <= time && time <= end_of(*slice) + 1e-9 &&
               (*slice)["name"].get<std::string>().find(starts ? "set" : "wait") !=
                   std::string::npos;
      })) << event;
      if (starts) {
        open[event["id"]] = time;
      } else {
        EXPECT_LE(open.at(event["id"]), time);
        arrows += static_cast<int>(open.erase(event["id"]));
      }
    }
    EXPECT_TRUE(open.empty());
    return arrows;
  }

  static double end_of(const json& slice) {
    return slice["ts"].get<double>() + slice["dur"].get<double>();
  }
};

TEST_F(TraceCommand, TheTraceHasASliceForEachInstructionAndAnArrowForEachWait) {
  const json report = traced();
  EXPECT_EQ(output(kProduct), report);
  output(fmt::format("{} --trace t.json.gz", kProduct));
  EXPECT_TRUE(shell("gzip -dc t.json.gz").out == read("t.json"));

  const json events = json::parse(read("t.json"))["traceEvents"];
  std::map<int, int> mmads;
  int slices = 0;
  int waits = 0;
  double end = 0;
  for (const json& event : events) {
    if (event["ph"] != "X") continue;
    ++slices;
    end = std::max(end, end_of(event));
    waits += event["name"] == "wait_flag" ? 1 : 0;
    if (event["name"] != "mmad") continue;
    ++mmads[event["pid"]];
    EXPECT_EQ(event["args"]["shape"], "128x128x64 fp16");
    EXPECT_EQ(event["args"]["bytes"], 128 * 128 * 4);
    EXPECT_THAT(event["args"]["src"], ::testing::ContainsRegex("L0A a_l0.*L0B b_l0"));
  }
  EXPECT_EQ(slices, report["instructions"]);
  EXPECT_NEAR(end, report["time_us"], 1e-3);
  EXPECT_EQ(expect_well_formed(events), waits);
  EXPECT_EQ(mmads.size(), 4);
  EXPECT_THAT(mmads, ::testing::Each(::testing::Pair(::testing::_, 4)));
}

TEST_F(TraceCommand, ArrowsAcrossCoresAndInAPartOfARunEndOnSlices) {
  int whole = 0;
  for (const char* kept : {"", "--trace-window 3:5", "--trace-cores 1"}) {
    output(
        fmt::format("run matmul_gelu --m 256 --n 512 --k 256 --cores 2 --trace t.json {}", kept));
    const int arrows = expect_well_formed(json::parse(read("t.json"))["traceEvents"]);
    EXPECT_GT(arrows, 0) << kept;
    EXPECT_TRUE(whole == 0 || arrows < whole) << kept;
    whole = std::max(whole, arrows);
  }
}

TEST_F(TraceCommand, TheSummaryEqualsTheReportAndThePathAddsUp) {
  const json report = traced();
  const json summary = output("trace summary t.json --csv PipeUtilization.csv");
  for (const auto& entry : report.items()) EXPECT_EQ(summary[entry.key()], entry.value());
  for (const auto& [key, parts] : {std::pair("steps", output("trace critical-path t.json")),
                                   std::pair("lines", output("trace critical-path t.json"))}) {
    Cycles cycles = 0;
    for (const json& part : parts[key]) cycles += part["cycles"].get<Cycles>();
    EXPECT_EQ(cycles, report["cycles"]) << key;
  }
  EXPECT_THAT(output("trace stalls t.json")["stalls"].dump(), HasSubstr("MTE2->MTE1 id 0"));

  const std::string csv = read("PipeUtilization.csv");
  const auto rows = split(trim(csv), '\n');
  ASSERT_EQ(rows.size(), 1 + 4);
  const auto headings = split(rows[0], ',');
  const auto cell = [&](int row, std::string_view heading) {
    return split(rows[row], ',').at(std::ranges::find(headings, heading) - headings.begin());
  };
  double cube = 0;
  double all = 0;
  for (int row = 1; row <= 4; ++row) {
    cube += parse_real(cell(row, "aic_cube_time(us)"));
    all += parse_real(cell(row, "aic_time(us)"));
  }
  EXPECT_NEAR(cube / all, report["pipes"]["cube"]["busy_ratio"], 1e-5);
  EXPECT_EQ(cell(4, "block_id"), "3");
  EXPECT_EQ(cell(4, "sub_block_id"), "cube0");
  EXPECT_EQ(cell(4, "aiv_vec_ratio"), "NA");
}

TEST_F(TraceCommand, ADiffNamesWhatChangedAndItsLinesAddUp) {
  const json before = output(fmt::format("{} --l1-stages 1 --trace a.json.gz", kProduct));
  const json after = traced();
  const json diff = output("trace diff a.json.gz t.json");
  EXPECT_EQ(diff["settings"], json::parse(R"([{"name": "l1_stages", "before": 1, "after": 2}])"));
  double change = 0;
  for (const json& line : diff["critical_path"])
    change += line["after_us"].get<double>() - line["before_us"].get<double>();
  EXPECT_NEAR(change, after["time_us"].get<double>() - before["time_us"].get<double>(), 1e-9);
  EXPECT_EQ(diff["findings_gone"].at(0)["kind"], "single_buffering");
  EXPECT_EQ(output("trace diff t.json t.json")["critical_path"], json::array());
}

TEST_F(TraceCommand, ARunThatStoppedEarlyIsNoSpeedUp) {
  cubesim("run matmul --timing-only --trace whole.json");
  cubesim("run matmul --timing-only --trace part.json --max-instructions 20");
  EXPECT_THAT(cubesim("trace diff whole.json part.json").out, HasSubstr("no time to compare"));
  EXPECT_THAT(cubesim("trace diff whole.json part.json --json").out,
              HasSubstr("\"cycles_change\": null"));
}

TEST_F(TraceCommand, ATraceThatAnotherToolSavedReadsTheSame) {
  output("run matmul --timing-only --trace t.json");  // large enough for several pieces
  const json summary = output("trace summary t.json");
  json trace = json::parse(read("t.json"));
  std::ranges::reverse(trace["traceEvents"].get_ref<json::array_t&>());
  write("sorted_keys.json", "\xEF\xBB\xBF" + trace.dump(1));
  shell("sed 's/$/\\r/' t.json > crlf.json");
  for (const char* file : {"sorted_keys.json", "crlf.json"}) {
    const json again = output(fmt::format("trace summary {}", file));
    for (const char* key : {"cycles", "accounting", "findings", "verdict"})
      EXPECT_EQ(again[key], summary[key]) << file;
  }
}

TEST_F(TraceCommand, ABadFileIsRefusedWithItsCause) {
  output("run matmul --timing-only --trace t.json");
  const std::string text = read("t.json");
  const auto with = [&](const std::string& from, const std::string& to) {
    return std::string(text).replace(text.find(from), from.size(), to);
  };
  const std::vector<std::pair<std::string, std::string>> files{
      {"", "is empty"},
      {text.substr(0, 10), "is cut off"},
      {text.substr(0, text.size() / 2), "is cut off"},
      {text.substr(0, text.find("},\n", text.size() / 2) + 1), "is cut off"},
      {text.substr(0, text.size() - 2), "is cut off"},
      {R"({"traceEvents":[{"ph":"X","pid":"a","name":"b"}]})", "not a cubesim trace"},
      {R"({"displayTimeUnit":"ns","traceEvents":[]})", "not a cubesim trace"},
      {"[]", "not a cubesim trace"},
      {"\x93NUMPY", "not a cubesim trace"},
      {output("run copy").dump(), "not a cubesim trace"},
      {with(R"("cubesim":{"format":1)", R"("cubesim":{"format":2)"), "use a newer cubesim"},
      {with(R"("start":)", R"("start":9)"), "damaged"},
      {with(R"("clock_mhz":1800)", R"("clock_mhz":0)"), "clock_mhz"}};
  for (const auto& [content, message] : files) {
    write("bad.json", content);
    expect_refusal("trace summary bad.json", message);
  }
  shell("gzip -c t.json | head -c 5000 > cut.json.gz");
  expect_refusal("trace stalls cut.json.gz", "cut.json.gz is cut off");
  expect_refusal("trace summary absent.json", "cannot read absent.json");
  expect_refusal("trace summary t.json --csv ./t.json", "would replace");
  expect_refusal("trace sumary t.json", "did you mean 'summary'");
  expect_refusal("trace diff t.json", "two traces");
  expect_refusal("run copy --trace-cores 0", "--trace");
  expect_refusal("run copy --trace t.json --trace-cores 24", "cores 0 to 23");
  expect_refusal("run copy --trace t.json --trace-window 5:2", "ends before it starts");
  EXPECT_TRUE(read("t.json") == text);
}

TEST_F(TraceCommand, AnEditedTraceIsAnalysedOrRefused) {
  output("run matmul_gelu --m 128 --n 256 --k 128 --cores 1 --trace-no-source --trace t.json");
  const std::string text = read("t.json");
  std::mt19937 random(1);
  int analysed = 0;
  for (int round = 0; round < 400; ++round) {
    std::string edited = text;
    const std::size_t at = edited.find_first_of("0123456789", random() % (text.size() - 100));
    if (at != std::string::npos) edited[at] = "01239-e}\""[random() % 9];
    try {
      const trace::Trace trace = trace::read(write("e.json", edited));
      const trace::Analysis analysis(trace);
      EXPECT_EQ(analysis.path.back().cycles.end(), trace.report.cycles);
      EXPECT_TRUE(json::accept(summary_json(analysis)));
      ++analysed;
    } catch (const RequestError& error) {
      EXPECT_THAT(error.what(), HasSubstr("e.json"));
    }
  }
  EXPECT_THAT(analysed, ::testing::AllOf(::testing::Gt(50), ::testing::Lt(350)));
}

TEST_F(TraceCommand, NamesStayTextAndTheSourceCanBeLeftOut) {
  const std::string name = R"(</script>"\)";
  write("k.cpp", R"cpp(#include <cubesim/sim/api/kernel.h>
#include <cubesim/sim/api/vector_ops.h>
                       using namespace cubesim;
                       struct Odd final : Kernel {
                         CoreMix mix() const override { return CoreMix::vector; }
                         void plan(Plan&) override {}
                         void run(Core& core) const override {  // a secret
                           Tile<UB> tile(core, R"(</script>"\)", DType::fp32, Capacity::line(64));
                           core.vector({.op = VOp::dup, .dst = {tile.address}});
                         }
                       };
                       CUBESIM_KERNEL(Odd, R"(</script>"\)", "");
  )cpp");
  output("run k.cpp --cores 1 --trace t.json");
  EXPECT_EQ(output("trace summary t.json")["kernel"], name);
  const trace::Trace trace = trace::read(path("t.json"));
  EXPECT_EQ(trace.operations.at(0).dst, "UB " + name);
  EXPECT_EQ(trace.sources.at("k.cpp"), read("k.cpp"));
  EXPECT_TRUE(json::accept(read("t.json")));
  output("run k.cpp --cores 1 --trace t.json --trace-no-source");
  EXPECT_THAT(read("t.json"), Not(HasSubstr("secret")));
}

TEST_F(TraceCommand, TheExamplesAreCurrent) {
  ASSERT_EQ(shell(fmt::format("CUBESIM=cubesim '{}' .", source_path("traces/remake.sh"))).status,
            0);
  int examples = 0;
  for (const auto& file : std::filesystem::directory_iterator(source_path("traces"))) {
    if (file.path().extension() != ".gz") continue;
    ++examples;
    EXPECT_TRUE(shell(fmt::format("gzip -dc '{}'", file.path().string())).out ==
                shell("gzip -dc " + file.path().filename().string()).out)
        << file.path() << " is stale; run traces/remake.sh";
  }
  EXPECT_EQ(examples, 3);
}

}  // namespace
}  // namespace cubesim::testing
