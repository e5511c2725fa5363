// What the command does when the host cannot give what it is asked for.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/command.h"

namespace cubesim::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class Host : public ::testing::Test, public Workspace {
 protected:
  Host() {
    write("s.yaml", "kernel: elementwise\nsweep: {n: {from: 1000, to: 1400}}\nparams: {}\n");
    for (const char* name : kEarlier) write(name, "earlier");
  }
  void expect_earlier_files() const {
    for (const char* name : kEarlier) EXPECT_EQ(read(name), "earlier") << name;
    EXPECT_EQ(shell("ls -A | grep -c '^.cubesim-'").out, "0\n");
  }

  static constexpr std::array kEarlier{"c.npy", "t.json", "t.json.gz", "page.html", "s.csv"};
};

TEST_F(Host, AFullDiskNamesTheFileAndLeavesTheEarlierOne) {
  ASSERT_EQ(cubesim("run matmul --m 256 --n 256 --k 512 --out c=x.npy --trace x.json").status, 0);
  for (const auto& [arguments, file] :
       {std::pair{"run matmul --m 256 --n 256 --k 64 --out c=c.npy", "c.npy"},
        {"run matmul --timing-only --trace t.json", "t.json"},
        {"run matmul --timing-only --trace t.json.gz", "t.json.gz"},
        {"trace view x.json --output page.html", "page.html"},
        {"convert x.npy c.npy --to zN", "c.npy"},
        {"sweep s.yaml --overwrite", "s.csv"}}) {
    const Outcome run = shell(fmt::format("ulimit -f 16; cubesim {}", arguments));
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_THAT(run.err, AllOf(HasSubstr("cannot write"), HasSubstr(file), HasSubstr("too large")));
  }
  expect_earlier_files();
  EXPECT_THAT(cubesim("sweep s.yaml --overwrite").err, HasSubstr("kept from an earlier run"));
  EXPECT_THAT(cubesim("run empty --trace /dev/full").err, HasSubstr("No space left"));
}

TEST_F(Host, AClosedPipeIsAnErrorWithAMessage) {
  ASSERT_EQ(cubesim("run matmul --timing-only --trace x.json").status, 0);
  for (const char* arguments : {"list", "run empty --json", "trace critical-path x.json --json"}) {
    const Outcome run = shell(
        fmt::format("rm -f p; mkfifo p; (exec <p) & exec 3>p; wait; cubesim {} >&3", arguments));
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_THAT(run.err, HasSubstr("Broken pipe"));
  }
}

TEST_F(Host, CtrlCSaysSoAndLeavesTheEarlierFiles) {
  const Outcome run = shell(
      "timeout --preserve-status -s INT 2 cubesim run matmul --m 4096 --n 4096 --k 4096 --l1-m 16 "
      "--l1-n 16 --l1-k 16 --out c=c.npy --trace t.json.gz");
  EXPECT_EQ(run.status, 130);
  EXPECT_THAT(run.err, HasSubstr("interrupted"));
  expect_earlier_files();
}

TEST_F(Host, WhatIsPastALimitIsRefusedWithLittleMemory) {
#ifdef CUBESIM_ADDRESS_SANITIZER
  GTEST_SKIP() << "the sanitizer needs more address space than the cap";
#endif
  std::string bomb = "kernel: matmul\nx0: &x0 [a, a, a, a, a, a, a, a, a, a]\n";
  for (int i = 1; i < 20; ++i)
    bomb += fmt::format("x{0}: &x{0} [*x{1}, *x{1}, *x{1}, *x{1}, *x{1}, *x{1}]\n", i, i - 1);
  write("bomb.yaml", bomb);
  write("itself.yaml", "params: &p {m: *p}\n");
  write("deep.yaml", "params: " + std::string(1'000'000, '['));
  write("nested.yaml", "params: " + std::string(150'000, '['));
  write("deep.json", R"({"cubesim": {"format": 1, "report": )" + std::string(1'000'000, '[') +
                         std::string(1'000'000, ']') + "}}");
  write("one.yaml", "extends: two.yaml\n");
  write("two.yaml", "extends: one.yaml\n");
  write("wide.yaml", "kernel: matmul\nsweep: {m: {from: 1, to: 1e17}, n: {from: 1, to: 1e17}}\n");
  const std::string header =
      "{'descr':'<f2','fortran_order':False,'shape':(4294967296,4294967296)}\n";
  write("huge.npy",
        std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header);
  for (const auto& [arguments, cause] :
       {std::pair{"run bomb.yaml", "aliases"},
        {"run itself.yaml", "itself.yaml"},
        {"run deep.yaml", "deep.yaml"},
        {"run nested.yaml", "nested.yaml"},
        {"trace summary deep.json", "deep.json"},
        {"run matmul --chip one.yaml", "extends"},
        {"sweep wide.yaml", "the limit is"},
        {"run matmul --in a=huge.npy", "huge.npy"},
        {"run matmul --m 99999999999999999999", "--m"},
        {"run matmul --m 4294967295 --n 4294967295 --k 4294967295 --timing-only", "PiB"},
        {"run matmul --m 200000 --n 200000 --k 200000 --timing-only", "HBM"},
        {"run sparse_softmax --rows 4096 --cols 268435456 --timing-only", "HBM"},
        {"run elementwise --n 1099511627776 --chip.hbm.bytes 17592186044416", "host"}}) {
    const Outcome run = shell(fmt::format("ulimit -v 262144; cubesim {}", arguments));
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_THAT(run.err, HasSubstr(cause)) << arguments;
  }
}

}  // namespace
}  // namespace cubesim::testing
