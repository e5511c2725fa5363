#include "cubesim/sim/trace/analysis.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "cubesim/models/device.h"
#include "cubesim/sim/trace/trace_writer.h"
#include "support/command.h"
#include "support/stock_run.h"

namespace cubesim::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;
using trace::State;
using trace::Step;

template <class Values>
Cycles sum(const Values& values) {
  return std::accumulate(values.begin(), values.end(), Cycles{0});
}

Cycles on_path(const trace::Analysis& analysis, Step::Kind kind) {
  Cycles cycles = 0;
  for (const Step& step : analysis.path) cycles += step.kind == kind ? step.cycles.size : 0;
  return cycles;
}

std::vector<std::string> kinds_found(const trace::Trace& trace) {
  std::vector<std::string> kinds;
  for (const trace::Finding& finding : trace::Analysis(trace).findings)
    kinds.push_back(finding.kind);
  return kinds;
}

void expect_to_add_up(const trace::Analysis& analysis) {
  Cycles now = 0;
  for (const Step& step : analysis.path) {
    ASSERT_EQ(step.cycles.begin, now);
    ASSERT_GT(step.cycles.size, 0);
    now = step.cycles.end();
  }
  EXPECT_EQ(now, analysis.trace.report.cycles);
  for (const trace::PipeAccount& pipe : analysis.accounting.pipes) {
    EXPECT_EQ(sum(pipe.cycles), pipe.cores * analysis.trace.span().size) << pipe.name;
    Cycles charged = 0;
    for (const trace::Charge& charge : analysis.accounting.charges)
      charged += charge.pipe == pipe.name && charge.state != State::busy ? charge.cycles : 0;
    EXPECT_EQ(charged, sum(pipe.cycles) - pipe.cycles[State::busy] - pipe.cycles[State::done]);
  }
}

// The simulator counts as it goes; the analysis has only the slices.
void expect_to_match_report(const trace::Analysis& analysis, const Report& report) {
  const trace::Trace& trace = analysis.trace;
  std::map<std::string, std::pair<double, double>> times;
  for (std::size_t i = 0; i < trace.cores.size(); ++i) {
    const trace::CoreAccount& core = analysis.accounting.cores[i];
    for (const Pipe pipe : kAllPipes) {
      if (!has_pipe(trace.cores[i].id.kind, pipe)) continue;
      auto& [busy, active] = times[trace.pipe_name(trace.cores[i], pipe)];
      busy += static_cast<double>(core.pipes[pipe][State::busy] + core.pipes[pipe][State::memory]);
      active += static_cast<double>(core.active);
    }
  }
  for (const auto& [pipe, time] : times)
    EXPECT_NEAR(time.first / time.second, report.busy_ratio(pipe), 1e-12) << pipe;
}

class Traced : public ::testing::Test, protected Workspace {
 protected:
  trace::Trace stock(const std::string& kernel, const std::string& params,
                     const std::string& chip = "910b2") {
    report = time_kernel(kernel, chip, params + " trace=" + path("t.json"));
    EXPECT_TRUE(report.ok());
    return trace::read(path("t.json"));
  }

  trace::Trace launch(Grid grid, const std::function<void(Core&)>& body) {
    TraceWriter writer(path("t.json"), device.chip());
    report = device.launch(grid, body, {.observer = &writer});
    writer.finish(report);
    return trace::read(path("t.json"));
  }

  void expect_only_in_slow(const std::string& kind, const trace::Trace& slow,
                           const trace::Trace& tuned) {
    const trace::Analysis analysis(slow);
    ASSERT_FALSE(analysis.findings.empty());
    const trace::Finding& first = analysis.findings.front();
    EXPECT_EQ(first.kind, kind);
    EXPECT_THAT(first.code, ::testing::ContainsRegex("\\.(cpp|h):[0-9]+$"));
    EXPECT_THAT(kinds_found(tuned), Not(Contains(kind)));
    const Cycles gained = slow.report.cycles - tuned.report.cycles;
    EXPECT_GT(first.gain, gained / 2);
    EXPECT_LT(first.gain, gained * 2);
  }

  Device device{load_chip("910b2"), {.timing_only = true}};
  Report report;
};

TEST_F(Traced, EveryCycleIsAccountedForAndThePathIsWhole) {
  const std::vector<std::pair<std::string, std::string>> runs{
      {"matmul", "m=700 n=900 k=600"},
      {"matmul", "m=700 n=900 k=600 l1_stages=1 l0_stages=1 unit_flag=0 bias=1 cores=5"},
      {"matmul", "m=64 n=64 k=4096 split_k=4 C=fp32:row"},
      {"matmul", "m=96 n=96 k=96 l1_m=16 l1_n=16 l1_k=16 cores=2 chip.scalar.issue_cycles=9"},
      {"matmul", "m=2048 n=512 k=32 cores=3 chip.scalar.queue_depth=2"},
      {"matmul_gelu", "m=600 n=700 k=300 cores=3"},
      {"attention", "heads=2 seq_q=300 seq_kv=700 causal=1 cores=2"},
      {"fixpipe_insert", ""},
      {"softmax", "rows=300 cols=1000 cores=7"},
      {"elementwise", "n=300000 tile=1000"},
      {"transpose", ""}};
  for (const std::string chip : {"910b2", "950"}) {
    for (const auto& [kernel, params] : runs) {
      if (kernel == "fixpipe_insert" && chip != "950") continue;
      SCOPED_TRACE(fmt::format("{} {} {}", chip, kernel, params));
      const trace::Trace trace = stock(kernel, params, chip);
      const trace::Analysis analysis(trace);
      expect_to_add_up(analysis);
      expect_to_match_report(analysis, report);
      EXPECT_EQ(on_path(analysis, Step::Kind::launch),
                trace.cores[analysis.path[1].core].blocks[0].start);
      EXPECT_EQ(trace.report.bound_by(), report.bound_by());
      EXPECT_EQ(to_json(trace.report), to_json(report));
    }
  }
}

TEST_F(Traced, SlowingWhatIsOnThePathSlowsTheRunByAsMuch) {
  const std::string product = "m=256 n=512 k=1024 cores=1 l1_stages=1 l0_stages=1 unit_flag=0";
  const trace::Trace trace = stock("matmul", product + " chip.cube.overhead=2");
  const Index mmads = std::ranges::count_if(trace::critical_path(trace), [&](const Step& step) {
    return step.kind == Step::Kind::work && step.pipe == Pipe::M;
  });
  EXPECT_GT(mmads, 10);
  EXPECT_EQ(time_kernel("matmul", "910b2", product + " chip.cube.overhead=3").cycles,
            trace.report.cycles + mmads);
}

TEST_F(Traced, ThePathCrossesCoresAndQueuedBlocks) {
  const trace::Trace trace = launch({3, CoreMix::both, 1}, [](Core& core) {
    if (core.kind() == CoreKind::cube) {
      core.cross_wait({.id = 1});
      core.fill({.dst = {L1}, .units = 512});
      return;
    }
    const Index repeats = core.sub_block() == 1 ? 200 : 10;
    core.vector({.op = VOp::dup, .dst = {{UB}}, .repeats = repeats});
    core.barrier_all();
    core.cross_set({CrossMode::cube_vector, Pipe::MTE3, 1});
  });
  ASSERT_TRUE(report.ok()) << to_string(report.diagnostics.front());
  const trace::Analysis analysis(trace);
  expect_to_add_up(analysis);
  expect_to_match_report(analysis, report);
  std::vector<std::string> work;
  for (const Step& step : analysis.path) {
    if (step.kind == Step::Kind::work) work.push_back(trace.cores[step.core].name);
  }
  const std::string vector = "core0.veccore1";
  const std::string cube = "core0.cubecore0";
  EXPECT_THAT(work, ::testing::ElementsAre(vector, cube, vector, cube, vector, cube));
}

TEST_F(Traced, AWaitIsChargedToItsFlagAndLine) {
  int line = 0;
  const trace::Trace trace = launch({1, CoreMix::vector}, [&](Core& core) {
    core.vector({.op = VOp::dup, .dst = {{UB}}, .repeats = 200});
    core.set_flag({Pipe::V, Pipe::MTE3, 3});
    line = __LINE__ + 1;
    core.wait_flag({Pipe::V, Pipe::MTE3, 3});
  });
  const trace::Analysis analysis(trace);
  const auto& charges = analysis.accounting.charges;
  const auto wait = std::ranges::find_if(charges, [](const trace::Charge& charge) {
    return charge.pipe == "mte3" && charge.state == State::flag;
  });
  ASSERT_NE(wait, charges.end());
  EXPECT_EQ(wait->cause, "V->MTE3 id 3");
  EXPECT_THAT(wait->code, ::testing::EndsWith(fmt::format("analysis_test.cpp:{}", line)));
  const Chip& chip = device.chip();
  EXPECT_EQ(wait->cycles,
            200 + chip.vector.overhead + chip.vector.latency - 2 * chip.scalar.issue_cycles);
}

TEST_F(Traced, APartOfARunStillAddsUp) {
  for (const std::string kept : {"trace_cores=1,3-4", "trace_window=6:9", "trace_window=:5",
                                 "trace_window=1000: trace_cores=0", "trace_cores=23"}) {
    for (const std::string kernel : {"matmul", "matmul_gelu"}) {
      SCOPED_TRACE(fmt::format("{} {}", kernel, kept));
      const trace::Trace trace = stock(kernel, "m=1024 n=1024 k=512 cores=8 " + kept);
      const trace::Analysis analysis(trace);
      expect_to_add_up(analysis);
      EXPECT_EQ(trace.report.cycles, report.cycles);
      EXPECT_THAT(summary_text(analysis), HasSubstr("keeps only"));
      EXPECT_THAT(kinds_found(trace), Not(Contains("idle_cores")));
    }
  }
}

TEST_F(Traced, FindsSingleBuffers) {
  const std::string product = "m=1536 n=2048 k=2048 ";
  expect_only_in_slow("single_buffering", stock("matmul", product + "l1_stages=1 l0_stages=1"),
                      stock("matmul", product));
  const std::string sum = "n=4000000 tile=4096 l2=warm ";
  expect_only_in_slow("single_buffering", stock("elementwise", sum + "stages=1"),
                      stock("elementwise", sum + "stages=2"));
}

TEST_F(Traced, FindsShortBursts) {
  expect_only_in_slow("short_bursts", stock("copy", "rows=262144 cols=32 stride=64 l2=warm"),
                      stock("copy", "rows=8192 cols=1024 stride=2048 l2=warm"));
  expect_only_in_slow("short_bursts", stock("copy", "rows=512 cols=1024 tile=32"),
                      stock("copy", "rows=512 cols=1024"));
}

TEST_F(Traced, FindsMisalignedRows) {
  const std::string rows = "rows=131072 cols=64 l2=warm ";
  expect_only_in_slow("misaligned_rows", stock("copy", rows + "stride=255"),
                      stock("copy", rows + "stride=256"));
}

TEST_F(Traced, FindsIdleCores) {
  const std::string product = "m=1536 n=2048 k=2048 ";
  expect_only_in_slow("idle_cores", stock("matmul", product + "cores=6"), stock("matmul", product));
}

TEST_F(Traced, FindsThrash) {
  const std::string product = "m=1536 n=8192 k=4096 B=fp16:column chip.l2.bytes=33554432 ";
  expect_only_in_slow("l2_thrash", stock("matmul", product + "order=linear"),
                      stock("matmul", product + "order=swizzle:12:0"));
}

TEST_F(Traced, FindsBankConflicts) {
  const auto adding = [&](Index offset) {
    return launch({48, CoreMix::vector}, [offset](Core& core) {
      const Address x{UB, 0};
      const Address y{UB, 16384 + offset};
      core.vector({.op = VOp::dup, .dst = {x}, .repeats = 130});
      for (int i = 0; i < 100; ++i) {
        core.barrier(Pipe::V);
        core.vector({.op = VOp::add, .dst = {{UB, 65536}}, .a = {x}, .b = {y}, .repeats = 64});
      }
    });
  };
  expect_only_in_slow("bank_conflicts", adding(0), adding(256));
}

TEST_F(Traced, TrafficAndTilesAreRecorded) {
  const trace::Trace trace = stock("matmul", "m=4096 n=1024 k=1024");
  const auto total = [](const std::vector<double>& series) {
    return std::accumulate(series.begin(), series.end(), 0.0);
  };
  const auto rounding = static_cast<double>(trace.traffic.hbm.size());
  EXPECT_NEAR(total(trace.traffic.hbm), report.hbm_bytes, rounding);
  EXPECT_NEAR(total(trace.traffic.l2_write), 4096 * 1024 * 2, rounding);
  EXPECT_NEAR(total(trace.traffic.l2_read) + total(trace.traffic.l2_write), report.gm_bytes,
              rounding);
  for (const Report::BufferUse& use : report.buffers) {
    Index reach = 0;
    for (const trace::TileUse& tile : trace.tiles)
      reach = std::max(reach, tile.buffer == use.buffer ? tile.bytes.end() : 0);
    EXPECT_EQ(reach, use.used_bytes) << name(use.buffer);
  }
  const auto roofline = trace::Analysis(trace).roofline;
  ASSERT_TRUE(roofline && roofline->intensity);
  EXPECT_NEAR(*roofline->intensity, 2.0 * 4096 * 1024 * 1024 / report.hbm_bytes, 1e-6);
}

TEST_F(Traced, AKernelThatStatesNoFlopsIsPlacedByItsInstructions) {
  const trace::Trace trace = launch({1}, [](Core& core) {
    core.mmad(
        {.c = {L0C}, .a = {L0A}, .b = {L0B}, .dtype = DType::int8, .m = 32, .n = 64, .k = 96});
  });
  const trace::Roofline roofline = trace::Analysis(trace).roofline.value();
  EXPECT_DOUBLE_EQ(roofline.achieved, 2 * 32 * 64 * 96 / report.time_us * 1e-6);
  EXPECT_NEAR(roofline.peak, 2 * 353.9, 0.1);
}

TEST_F(Traced, ADeadlockedRunCanBeAnalysed) {
  const trace::Trace trace = launch({2, CoreMix::vector}, [](Core& core) {
    core.vector({.op = VOp::dup, .dst = {{UB}}, .repeats = 200});
    core.wait_flag({Pipe::MTE2, Pipe::V, 0});
  });
  const trace::Analysis analysis(trace);
  expect_to_add_up(analysis);
  EXPECT_THAT(summary_text(analysis), HasSubstr("MTE2->V id 0"));
}

}  // namespace
}  // namespace cubesim::testing
