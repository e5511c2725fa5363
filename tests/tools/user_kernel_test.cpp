#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/command.h"

namespace cubesim::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// A kernel whose parameter `fault` picks a way to go wrong.
constexpr const char* kMisbehaving = R"(#include <cubesim/sim/api/kernel.h>
#include <cstdlib>
using namespace cubesim;
int descend(volatile int depth) { return depth < 0 ? 0 : descend(depth + 1) + depth; }
struct K : Kernel {
  Param<std::string> fault{*this, "fault", "none", "what to do"};
  void misbehave(const std::string& prefix) const {
    if (*fault == prefix + "throw") throw std::out_of_range("no such tile");
    if (*fault == prefix + "null") *static_cast<volatile int*>(nullptr) = 1;
    if (*fault == prefix + "abort") std::abort();
    if (*fault == prefix + "recurse") descend(0);
  }
  void plan(Plan&) override { misbehave("plan-"); }
  void verify(Verifier&) const override { misbehave("verify-"); }
  void run(Core& core) const override {
    Tile<L1> tile(core, "ones", DType::fp16, {2, 3});
    fill(tile, 1.5);
    if (*fault == "print" && core.block() == 0) print(tile);
    misbehave("");
    while (*fault == "loop") core.barrier(Pipe::M);
    for (volatile bool spin = *fault == "spin"; spin;) {}
  }
};
CUBESIM_KERNEL(K, "k", "misbehaves");
)";

TEST(UserKernel, NewWritesAKernelThatRunsVerifiedAndIsNeverOverwritten) {
  const Workspace work;
  ASSERT_EQ(work.cubesim("new mine").status, 0);
  for (const char* flags : {"", "--chip 950 --m 70 --n 33 --k 129 --tile 32 --trace t.json"}) {
    const Outcome run = work.cubesim(std::string("run mine.cpp --json ") + flags);
    ASSERT_EQ(run.status, 0) << run.err;
    const auto report = nlohmann::json::parse(run.out);
    EXPECT_EQ(report["kernel"], "mine");
    EXPECT_EQ(report["verified"], true);
  }
  EXPECT_THAT(work.read("t.json"), HasSubstr("mine.cpp:"));
  EXPECT_THAT(work.cubesim("run mine.cpp --help").out, HasSubstr("--stages"));

  work.write("mine.cpp", "my work");
  EXPECT_EQ(work.cubesim("new mine").status, 2);
  EXPECT_EQ(work.read("mine.cpp"), "my work");
  EXPECT_EQ(work.cubesim("new 'a\"b'").status, 2);
}

TEST(UserKernel, IsCompiledAgainOnlyWhenItOrAHeaderChanges) {
  const Workspace work;
  work.write("counting-c++", "#!/bin/sh\necho run >> compiles\nexec c++ \"$@\"\n");
  work.write("my src/size.h", "constexpr int kSize = 3;\n");
  work.write("my src/k.cpp", R"(#include <cubesim/sim/api/kernel.h>
#include "size.h"
using namespace cubesim;
struct K : Kernel {
  Param<Index> size{*this, "size", kSize, ""};
  void plan(Plan&) override {}
  void run(Core&) const override {}
};
CUBESIM_KERNEL(K, "k", "");
)");
  const auto size = [&] {
    const Outcome run = work.shell("CXX='sh counting-c++' cubesim run 'my src/k.cpp' --json");
    return nlohmann::json::parse(run.out)["params"]["size"];
  };
  EXPECT_EQ(size(), 3);
  work.shell("touch 'my src/k.cpp'");
  EXPECT_EQ(size(), 3);
  EXPECT_EQ(work.read("compiles"), "run\n");
  work.write("my src/size.h", "constexpr int kSize = 4;\n");
  EXPECT_EQ(size(), 4);
  EXPECT_EQ(work.read("compiles"), "run\nrun\n");
}

TEST(UserKernel, CompilerErrorsPassThrough) {
  const Workspace work;
  work.write("bad.cpp", "\nint x = undeclared;\n");
  const Outcome bad = work.cubesim("run bad.cpp");
  EXPECT_EQ(bad.status, 2);
  EXPECT_THAT(bad.err, HasSubstr("bad.cpp:2:"));
  work.write("empty.cpp", "");
  EXPECT_THAT(work.cubesim("run empty.cpp").err, HasSubstr("registers no kernel"));
  EXPECT_THAT(work.cubesim("run absent.cpp").err, HasSubstr("cannot read absent.cpp"));
}

TEST(UserKernel, EveryWayToDieGivesAMessageAReportAndATrace) {
  const Workspace work;
  work.write("k.cpp", kMisbehaving);
  struct Case {
    std::string fault, kind, message;
  };
  for (const Case& each :
       std::vector<Case>{{"throw", "exception", "no such tile"},
                         {"null", "crash", "SIGSEGV"},
                         {"abort", "crash", "SIGABRT"},
                         {"recurse", "crash", "stack overflow"},
                         {"spin", "crash", "without issuing an instruction"},
                         {"loop", "instruction_limit", "limit of 1000 instructions"},
                         {"plan-throw", "exception", "plan()"},
                         {"plan-null", "crash", "plan()"},
                         {"verify-throw", "exception", "verify()"},
                         {"verify-null", "crash", "verify()"}}) {
    const Outcome run = work.shell(
        "rm -f t.json; cubesim run k.cpp --json --trace t.json --max-instructions 1000 --fault " +
        each.fault);
    ASSERT_EQ(run.status, 1) << each.fault << run.err;
    EXPECT_EQ(nlohmann::json::parse(run.out)["diagnostics"][0]["kind"], each.kind);
    EXPECT_THAT(run.err, HasSubstr(each.message));
    if (each.fault.starts_with("plan")) continue;
    EXPECT_THAT(nlohmann::json::parse(work.read("t.json")).dump(),
                HasSubstr("fault: " + each.kind));
    EXPECT_THAT(work.read("t.json"), HasSubstr(R"("name":"fill")"));
  }

  const Outcome printed = work.cubesim("run k.cpp --json --fault print");
  EXPECT_THAT(printed.err, HasSubstr("k.cpp:18: 'ones' in block 0: fp16 2 x 3"));
  EXPECT_THAT(printed.err, HasSubstr("1.5       1.5       1.5\n"));
  EXPECT_EQ(nlohmann::json::parse(printed.out)["cycles"],
            nlohmann::json::parse(work.cubesim("run k.cpp --json").out)["cycles"]);
  EXPECT_THAT(work.cubesim("run k.cpp --timing-only --fault print").err, Not(HasSubstr("1.5")));
}

}  // namespace
}  // namespace cubesim::testing
