// The stock kernels that use the vector cores, through the command.

#include "support/command.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstring>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <regex>

namespace cubesim::testing {
namespace {

using ::testing::HasSubstr;

class KernelCommand : public ::testing::Test, protected Workspace {
 protected:
  template <class T>
  void save(const std::string& name, const std::vector<T>& values) const {
    write(name, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  }
  template <class T>
  std::vector<T> load(const std::string& name) const {
    const std::string bytes = read(name);
    std::vector<T> values(bytes.size() / sizeof(T));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }
  void run(const std::string& arguments) const {
    const Outcome outcome = cubesim("run " + arguments);
    EXPECT_EQ(outcome.status, 0) << arguments << "\n" << outcome.err;
  }
  void expect_refusal(const std::string& arguments, const std::string& message) const {
    const Outcome outcome = cubesim("run " + arguments);
    EXPECT_EQ(outcome.status, 2) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(message)) << arguments;
  }
  bool has_numpy() const { return shell("/usr/bin/python3 -c 'import numpy'").status == 0; }
};

TEST_F(KernelCommand, EachKernelAgreesWithNumPy) {
  if (!has_numpy()) GTEST_SKIP() << "NumPy is not installed";
  for (const char* kernel : {"copy", "elementwise", "reduce", "softmax", "layernorm", "transpose",
                             "fixpipe_insert", "matmul_gelu", "attention"}) {
    const Outcome outcome = shell(fmt::format(
        "/usr/bin/python3 '{}' {}", source_path("tests/kernels/against_numpy.py"), kernel));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
}

TEST_F(KernelCommand, FilesOfTheWrongShapeOrDtypeAreRefused) {
  if (!has_numpy()) GTEST_SKIP() << "NumPy is not installed";
  write("make.py", R"(import numpy as np
np.save("half", np.ones((4, 8), np.float16))
np.save("wide", np.ones((4, 9), np.float16))
np.save("turned", np.ones((8, 4), np.float16))
np.save("single", np.ones((4, 8), np.float32))
np.save("whole", np.ones((4, 8), np.int32))
np.save("empty", np.ones((0, 8), np.float16))
np.save("cube", np.ones((2, 4, 8), np.float16))
)");
  ASSERT_EQ(shell("/usr/bin/python3 make.py").status, 0);
  expect_refusal("elementwise --in x=half.npy --in y=wide.npy", "'y'");
  expect_refusal("elementwise --in x=half.npy --in y=turned.npy", "'y'");
  expect_refusal("elementwise --in x=half.npy --in y=single.npy", "fp32");
  expect_refusal("softmax --in x=whole.npy", "must be fp16, bf16 or fp32");
  expect_refusal("softmax --in x=empty.npy", "0");
  expect_refusal("transpose --in x=cube.npy", "'x'");
  expect_refusal("layernorm --in x=half.npy --in gamma=half.npy", "'gamma'");
  expect_refusal("attention --in q=half.npy --in k=wide.npy", "'k'");
  expect_refusal("matmul_gelu --in a=half.npy --in b=half.npy", "a's columns must equal b's rows");
}

TEST_F(KernelCommand, FixpipeInsertGivesTheGoldenBytes) {
  const std::string folder = shared_path("golden/fixpipe");
  std::ifstream list(folder + "/cases.yaml");
  if (!list) GTEST_SKIP() << "the reference data is absent";
  std::vector<std::map<std::string, std::string>> cases;
  const std::regex entry(R"(([- ]) (\w+): (.*))");
  std::smatch match;
  for (std::string line; std::getline(list, line);) {
    if (!std::regex_match(line, match, entry)) continue;
    if (match[1] == "-") cases.emplace_back();
    cases.back()[match[2]] = match[3];
  }
  EXPECT_EQ(cases.size(), 15U);
  for (const auto& one : cases) {
    const std::string files = folder + "/" + one.at("name");
    std::string arguments = fmt::format(
        "fixpipe_insert --chip 950 --A {0}:row --B {1}:row --C {2}:row --in a='{3}/a.bin' --in "
        "b='{3}/b.bin' --out c=c.bin",
        one.at("a_dtype"), one.at("b_dtype"), one.at("out_dtype"), files);
    for (const char* key : {"m", "k", "n", "relu", "quant", "scale", "split", "insert_row",
                            "insert_col", "dst_rows", "dst_cols"}) {
      if (one.at(key) != "null") arguments += fmt::format(" --{} {}", key, one.at(key));
    }
    if (one.at("quant") == "vector") arguments += fmt::format(" --in quant='{}/quant.bin'", files);
    run(arguments);
    EXPECT_EQ(shell(fmt::format("cmp c.bin '{}/golden.bin'", files)).status, 0) << files;
  }
}

TEST_F(KernelCommand, FixpipeInsertScalesRoundsOffsetsAndSaturates) {
  save<float>("a.bin", {1});
  save<float>("b.bin", {5, 7, -9, 1000, -1000, 1e6});
  const auto insert = [&](const std::string& options) {
    run("fixpipe_insert --chip 950 --m 1 --k 1 --n 6 --insert_col 1 --A fp32:row --in a=a.bin --in "
        "b=b.bin --out c=c.bin " +
        options);
  };
  using ::testing::ElementsAre;
  insert("--C int8:row --scale 0.5 --offset -3");  // 2.5 and -4.5 go to even
  EXPECT_THAT(load<std::int8_t>("c.bin"), ElementsAre(0, -1, 1, -7, 127, -128, 127));
  insert("--C int8:row --scale -0.25 --offset 2 --relu true");  // ReLU comes before the scale
  EXPECT_THAT(load<std::int8_t>("c.bin"), ElementsAre(0, 1, 0, 2, -128, 2, -128));
  insert("--C u8:row --scale -1.5 --offset 10");
  EXPECT_THAT(load<std::uint8_t>("c.bin"), ElementsAre(0, 2, 0, 24, 0, 255, 0));
  insert("--C u8:row --scale 1 --quant scalar --offset -200");  // 255 at most, before the offset
  EXPECT_THAT(load<std::uint8_t>("c.bin"), ElementsAre(0, 0, 0, 0, 55, 0, 55));
  insert("--C fp16:row --scale -2");
  EXPECT_THAT(load<std::uint16_t>("c.bin"),
              ElementsAre(0, 0xC900, 0xCB00, 0x4C80, 0xE7D0, 0x67D0, 0xFC00));
}

TEST_F(KernelCommand, ATileIsRefusedWithTheBytesThatItNeeds) {
  const std::string add = "elementwise --op add --dtype fp32 ";
  expect_refusal(add + "--n 1048576 --tile 16392 --stages 1", "needs 196704 B and has 196608 B");
  expect_refusal(add + "--n 1048576 --tile 8200 --stages 2", "needs 196800 B and has 196608 B");
  run(add + "--n 1048576 --tile 16384 --stages 1");
  run(add + "--n 1048576 --tile 4096 --stages 2");
  for (const int tile : {16, 256, 512, 1024, 2048})
    run(fmt::format("{}--n 98432 --stages 1 --tile {}", add, tile));
  expect_refusal(add + "--n 98432 --stages 1 --tile 65536", "needs 786432 B");
  expect_refusal(add + "--n 98432 --stages 1 --tile 131072", "needs 1572864 B");
}

TEST_F(KernelCommand, RowsNarrowerThanABlockAreExact) {
  std::vector<float> x(std::size_t{16} * 128);
  std::vector<float> largest(16);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i);
  for (int row = 0; row < 16; ++row) largest[row] = static_cast<float>(128 * row + 127);
  save("x.bin", x);
  for (const char* cores : {"1", "16"}) {
    run(fmt::format(
        "reduce --op max --dtype fp32 --rows 16 --cols 128 --in x=x.bin --out y=y.bin --cores {}",
        cores));
    EXPECT_EQ(load<float>("y.bin"), largest);
  }
  run("elementwise --op add --dtype fp32 --n 2048 --tile 4");
}

TEST_F(KernelCommand, ATileOfMoreThan255RepeatsKeepsItsTail) {
  constexpr std::uint16_t kThree = 0x4200, kMinusThree = 0xC200;
  for (const int length : {32640, 32650, 32768}) {
    save("x.bin", std::vector(length, kMinusThree));
    run(fmt::format(
        "elementwise --op abs --cores 1 --stages 1 --n {0} --tile {0} --in x=x.bin --out z=z.bin",
        length));
    EXPECT_TRUE(load<std::uint16_t>("z.bin") == std::vector(length, kThree)) << length;
  }
}

TEST_F(KernelCommand, ExtremeParametersRunOrAreRefused) {
  for (const char* kernel : {"copy", "reduce", "softmax", "layernorm"})
    run(fmt::format("{} --rows 3 --cols 37 --tile 1", kernel));
  run("attention --heads 1 --seq_q 5 --seq_kv 7 --head_dim 1000 --tile_q 1 --tile_kv 1");
  expect_refusal("elementwise --bank-skew 40", "bank_skew is 40");
  expect_refusal("elementwise --tile 16384 --bank-skew 256", "UB needs");
  expect_refusal("to_fractals --col-strips 7", "must divide cores");
  expect_refusal("to_fractals --tile-cols 20", "a multiple of 16");
  expect_refusal("handoff --rows 256 --cols 256", "L0C needs");
  expect_refusal("transpose --tile 1", "a square of 16 x 16");
  expect_refusal("softmax --tile 16777216", "UB needs");
  expect_refusal("attention --slots 0", "910b2 has no direct paths");
  expect_refusal("attention --slots 2 --preload 4", "at most 3");
  expect_refusal("attention --cube-kv 24", "a multiple of 16");
  expect_refusal("attention --head_dim 65536", "with head_dim 65536");
  expect_refusal("fixpipe_insert --chip 910b2", "910b2 has no path from L0C to UB");
  expect_refusal("fixpipe_insert --chip 950 --split m --m 7", "even");
  expect_refusal("fixpipe_insert --chip 950 --insert_row 1 --dst_rows 128", "does not fit");
  expect_refusal("copy --chip 950 --path l1", "no path from L1 to GM");
}

TEST_F(KernelCommand, AttentionKeepsTheCubeAndTheVectorCoresBusyAtOnce) {
  for (const char* chip : {"910b2", "950"}) {
    run(
        fmt::format("attention --chip {} --cores 1 --heads 1 --seq_q 256 --seq_kv 1024 "
                    "--timing-only --trace t.json",
                    chip));
    using Cycles = std::pair<long, long>;
    std::vector<Cycles> products, vector_work;
    const nlohmann::json trace = nlohmann::json::parse(read("t.json"));
    for (const auto& event : trace.at("traceEvents")) {
      const std::string name = event.value("name", "");
      if (event.at("ph") != "X" || (name != "mmad" && !name.starts_with('v'))) continue;
      (name == "mmad" ? products : vector_work)
          .emplace_back(event.at("args").at("start"), event.at("args").at("end"));
    }
    const auto overlapped = std::ranges::count_if(products, [&](const Cycles& product) {
      return std::ranges::any_of(vector_work, [&](const Cycles& work) {
        return work.first < product.second && product.first < work.second;
      });
    });
    EXPECT_GT(overlapped, std::ssize(products) / 2) << chip;
  }
}

}  // namespace
}  // namespace cubesim::testing
