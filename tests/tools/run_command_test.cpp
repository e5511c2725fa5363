// `cubesim run` and `cubesim list` as a user types them.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/command.h"

namespace cubesim::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

constexpr const char* kSmall = "run matmul --m 20 --n 30 --k 40 ";

class RunCommand : public ::testing::Test, protected Workspace {
 protected:
  json report(const std::string& arguments) const {
    const Outcome outcome = cubesim(arguments + " --json");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.err, "");
    return json::parse(outcome.out);
  }
  void expect_refusal(const std::string& arguments, const std::string& reason) const {
    const Outcome outcome = cubesim(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(reason)) << arguments;
  }
  Outcome python(const std::string& program) const {
    return shell("/usr/bin/python3 " + write("program.py", "import numpy as np\n" + program));
  }
};

TEST_F(RunCommand, PrintsTimeRatePipesBuffersAndVerdict) {
  const Outcome outcome = cubesim(kSmall);
  EXPECT_EQ(outcome.status, 0);
  for (const char* word : {"910b2", "TFLOPS", "peak", "mte2", "cube", "bound", "L0A", "verif"})
    EXPECT_THAT(outcome.out, HasSubstr(word));
}

TEST_F(RunCommand, JsonHoldsTheFixedFields) {
  json result = report("run matmul --m=512 --n 256 --k 128 --l1_m 64 --preload 1");
  const json fixed{{"format", 1},    {"kernel", "matmul"}, {"chip", "910b2"},
                   {"status", "ok"}, {"verified", true},   {"diagnostics", json::array()}};
  for (const auto& field : fixed.items()) EXPECT_EQ(result[field.key()], field.value());
  EXPECT_DOUBLE_EQ(result["time_us"].get<double>(), result["cycles"].get<double>() / 1800);
  EXPECT_GT(result["instructions"], 0);
  EXPECT_GE(result["memory"]["hbm_bytes"], (512 + 256) * 128 * 2);
  EXPECT_GT(result["memory"]["l2_hit_ratio"], 0);
  const json busiest = result["pipes"][result["bound_by"].get<std::string>()]["busy_ratio"];
  EXPECT_LE(busiest, 1);
  for (const char* pipe : {"scalar", "mte1", "mte2", "cube", "fixpipe"})
    EXPECT_GE(busiest, result["pipes"].at(pipe).at("busy_ratio"));
  EXPECT_EQ(result["params"]["l1_m"], 64);
  EXPECT_EQ(result["params"]["preload"], true);
  EXPECT_EQ(result["params"]["C"], "fp16:row");

  // The parameters of a report describe the same run again.
  write("again.yaml", json{{"kernel", "matmul"}, {"params", result["params"]}}.dump());
  EXPECT_EQ(report("run again.yaml --threads 1"), result);
  result["verified"] = nullptr;
  EXPECT_EQ(report("run again.yaml --no-verify"), result);
  EXPECT_EQ(report("run again.yaml --timing-only"), result);
}

TEST_F(RunCommand, StatusSaysWhoIsAtFault) {
  for (const auto& [flags, status, word] : {std::tuple{"--max-instructions 5", 1, "fault"},
                                            {"--l0-k 7", 2, "invalid"},
                                            {"--nonsense 1", 2, "invalid"}}) {
    const Outcome outcome = cubesim(kSmall + std::string(flags) + " --json");
    EXPECT_EQ(outcome.status, status);
    const json result = json::parse(outcome.out);
    EXPECT_EQ(result["status"], word);
    EXPECT_THAT(outcome.err,
                HasSubstr(result["diagnostics"][0]["message"].get<std::string>().substr(0, 20)));
  }
}

TEST_F(RunCommand, HelpAndListNameWhatThereIs) {
  for (const auto& [arguments, word] :
       std::initializer_list<std::pair<std::string, std::string>>{{"--help", "cubesim run"},
                                                                  {"run --help", "--timing-only"},
                                                                  {"run matmul -h", "--l1-kb"},
                                                                  {"list", "matmul"},
                                                                  {"list", "910b4"},
                                                                  {"list kernels", "matmul"},
                                                                  {"list chips", "a3"}}) {
    const Outcome outcome = cubesim(arguments);
    EXPECT_EQ(outcome.status, 0) << arguments;
    EXPECT_THAT(outcome.out, HasSubstr(word)) << arguments;
  }
}

TEST_F(RunCommand, SuggestsTheNearestName) {
  expect_refusal("rnu matmul", "did you mean 'run'?");
  expect_refusal("list chip", "did you mean 'chips'?");
  expect_refusal("run matmull", "did you mean 'matmul'?");
  for (const auto& [flags, meant] : {std::pair{"--l1-stage 2", "--l1-stages"},
                                     {"--timing_onyl", "--timing-only"},
                                     {"--chip 950x", "950"},
                                     {"--A fp16:colum", "column"},
                                     {"--A fp61:row", "fp16"},
                                     {"--quant vectr", "vector"},
                                     {"--order swizle:3:0", "swizzle"},
                                     {"--l2 wram", "warm"},
                                     {"--out cc=c.npy", "c"}}) {
    expect_refusal(kSmall + std::string(flags), std::string("did you mean '") + meant + "'?");
  }
}

TEST_F(RunCommand, RefusesBadValues) {
  expect_refusal("run", "name a kernel");
  for (const auto& [flags, reason] :
       {std::pair{"--m 0", "0"},
        {"--m -4", "-4"},
        {"--m 1.5", "'1.5' is not a whole number"},
        {"--m", "--m"},
        {"--m 99999999999999999999", "out of range"},
        {"--m 1 --m 2", "twice"},
        {"--offset +-5", "+-5"},
        {"--m 4000000000 --n 4000000000", "4000000000"},
        {"--m 500000 --n 500000 --timing-only", "HBM"},
        {"--cores 25", "24"},
        {"--relu maybe", "maybe"},
        {"--A fp16:NZ", "zN"},
        {"--A u8:row", "u8"},
        {"--A fp16:row --B bf16:row", "one dtype"},
        {"--C fp16:column", "910b2"},
        {"--split-k 2", "fp32"},
        {"--scale nan", "nan"},
        {"--order grid:5x5", "25"},
        {"--l1-m 96 --l0-m 64", "does not divide"},
        {"--l0-m 64 --l0-n 512 --l0-k 128", "L0B needs 131072 B and has 65536 B"},
        {"--in a", "NAME=FILE"},
        {"--in a=absent.npy", "absent.npy"},
        {"--out c=c.txt", ".npy"},
        {"--timing-only --out c=c.npy", "timing-only"},
        {"--chip absent.yaml", "absent.yaml"},
        {"stray", "stray"}}) {
    expect_refusal(std::string("run matmul ") + flags, reason);
  }
}

TEST_F(RunCommand, ExampleRunFilesRun) {
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(source_path("configs/runs"))) {
    EXPECT_EQ(report("run " + file.path().string())["status"], "ok") << file.path();
    ++count;
  }
  EXPECT_GE(count, 3);
}

TEST_F(RunCommand, ARunFileHasPathsBesideItAndYieldsToFlags) {
  write("job/mine.yaml", "extends: 950\ncube_cores: 3\n");
  write("job/run.yaml",
        "kernel: matmul\nchip: mine.yaml\nparams: {m: 8, n: 9, k: 10}\noutputs: {c: c.bin}\n");
  json result = report("run job/run.yaml --m 5");
  EXPECT_EQ(result["params"]["cores"], 3);
  EXPECT_EQ(read("job/c.bin").size(), 5 * 9 * 2);
}

TEST_F(RunCommand, AMistakeInARunFileNamesItsLine) {
  for (const auto& [text, reason] :
       {std::pair{"kernel: matmul\nparam: {m: 1}",
                  "run.yaml:2: unknown key 'param'; did you mean 'params'?"},
        {"kernel: matmul\nparams:\n  m: 1\n  shufle_k: 1", "run.yaml:4"},
        {"kernel: matmul\nparams:\n  m: [1, 2]", "run.yaml:3"},
        {"kernel: matmul\nparams:\n  m: ten", "run.yaml:3"},
        {"\nkernel: matmal", "run.yaml:2"},
        {"kernel: matmul\nchip: 910", "run.yaml:2"},
        {"params: {m: 1}", "'kernel' is missing"},
        {"kernel: matmul\nparams:\n  l1_m: 32\n  l1-m: 64", "run.yaml:4"},
        {"kernel: matmul\nparams: {m: 1", "not valid YAML"}}) {
    write("run.yaml", text);
    expect_refusal("run run.yaml", reason);
  }
}

TEST_F(RunCommand, OutputFollowsTheSeedAndNotTheCoreCount) {
  const std::string product = "run matmul --m 256 --n 256 --k 256 --l1-m 128 --l1-n 128 --l1-k 64 ";
  report(product + "--out c=stock.npy");
  for (const std::string cores : {"16", "7", "32"}) {
    write("chip.yaml", "extends: 910b2\ncube_cores: " + cores);
    report(product + "--chip chip.yaml --out c=c.npy");
    EXPECT_TRUE(read("c.npy") == read("stock.npy")) << cores;
  }
  report(product + "--seed 2 --out c=c.npy");
  EXPECT_FALSE(read("c.npy") == read("stock.npy"));
}

TEST_F(RunCommand, RefusesAnUnwritableFileBeforeItSimulates) {
  // The instruction limit would give status 1, had the launch begun.
  const std::string doomed = kSmall + std::string("--max-instructions 5 ");
  write("folder.npy/inside", "");
  expect_refusal(doomed + "--out c=absent/c.npy", "cannot write absent/c.npy");
  expect_refusal(doomed + "--out c=folder.npy", "cannot write folder.npy");
  expect_refusal(doomed + "--trace absent/t.json", "cannot write absent/t.json");
  expect_refusal(doomed + "--trace c.npy --out c=./c.npy", "both");
}

TEST_F(RunCommand, AFailedRunLeavesEarlierFilesWhole) {
  write("c.npy", "earlier");
  write("t.json", "earlier");
  write("short.bin", "abc");
  expect_refusal(kSmall + std::string("--out c=c.npy --trace t.json --in a=short.bin"),
                 "has 3 bytes");
  EXPECT_EQ(cubesim(kSmall + std::string("--out c=c.npy --max-instructions 5")).status, 1);
  EXPECT_EQ(read("c.npy"), "earlier");
  EXPECT_EQ(read("t.json"), "earlier");
}

class RunCommandWithNumPy : public RunCommand {
 protected:
  void SetUp() override {
    if (python("").status != 0) GTEST_SKIP() << "NumPy is not installed";
  }
  void script(const std::string& program) const {
    const Outcome outcome = python("random = np.random.default_rng(1)\n" + program);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
};

TEST_F(RunCommandWithNumPy, MultipliesItsFiles) {
  script(R"(np.save('a', random.normal(size=(1000, 1234)).astype('f2'))
np.save('b', random.normal(size=(777, 1234)).astype('f2').T))");
  EXPECT_EQ(report("run matmul --m 1000 --n 777 --k 1234 --in a=a.npy --in b=b.npy --out c=c.npy "
                   "--trace t.json")["verified"],
            true);
  EXPECT_TRUE(json::accept(read("t.json")));
  script(R"(a, b, c = (np.load(name + '.npy') for name in 'abc')
assert c.dtype == np.float16
np.testing.assert_allclose(c, a.astype('f4') @ b.astype('f4'), rtol=6e-4, atol=1e-3))");
}

TEST_F(RunCommandWithNumPy, TakesShapesDtypesAndOptionsFromTheFiles) {
  script(R"(np.save('a', np.asfortranarray(random.integers(-128, 128, (3, 21, 70), 'i1')))
np.save('b', random.integers(-128, 128, (3, 70, 45), 'i1'))
np.save('bias', random.integers(-9999, 9999, 45, 'i4'))
np.save('quant', np.full(45, 0x3A800000 | 5 << 37 | 1 << 46, 'u8')))");
  const std::string inputs = "run matmul --in a=a.npy --in b=b.npy --in bias=bias.npy ";
  report(inputs + "--out c=c.npy");
  report(inputs + "--in quant=quant.npy --C int8:zN --relu true --out c=q.npy");
  script(
      R"(sums = np.load('a.npy').astype('i4') @ np.load('b.npy').astype('i4') + np.load('bias.npy')
np.testing.assert_array_equal(np.load('c.npy'), sums)
np.testing.assert_array_equal(np.load('q.npy'), np.minimum(np.rint(sums.clip(0) / 1024) + 5, 127)))");
}

TEST_F(RunCommandWithNumPy, RefusesFilesThatDoNotSuitAndFailsOnNaN) {
  script(R"(np.save('a', np.ones((4, 5), 'f2'))
np.save('double', np.ones((4, 5)))
np.save('single', np.ones((5, 4), 'f4'))
np.save('vector', np.ones(5, 'f2'))
np.save('scalar', np.float16(1))
np.save('empty', np.ones((0, 5), 'f2'))
np.save('nan', np.full((4, 5), np.nan, 'f2')))");
  expect_refusal("run matmul --in a=double.npy", "float64");
  expect_refusal("run matmul --in a=a.npy --m 5", "[4, 5]");
  expect_refusal("run matmul --in a=a.npy --in b=a.npy", "[4, 5]");
  expect_refusal("run matmul --in a=a.npy --in b=single.npy", "fp32");
  expect_refusal("run matmul --in a=a.npy --in b=vector.npy", "[5]");
  expect_refusal("run matmul --in a=scalar.npy --in b=a.npy", "[]");
  expect_refusal("run matmul --in a=empty.npy", "[0, 5]");
  const Outcome outcome = cubesim("run matmul --in a=nan.npy --n 3");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("12 of 12"));
}

}  // namespace
}  // namespace cubesim::testing
