#include <gtest/gtest.h>

#include <map>

#include "cubesim/sim/support/text.h"
#include "cubesim/tools/runner/run.h"
#include "support/arithmetic.h"

namespace cubesim::testing {
namespace {

// The others are small as they are.
const std::map<std::string, std::vector<Setting>> kSmaller{
    {"matmul", {{"m", "100"}, {"n", "77"}, {"k", "123"}, {"A", "fp32:row"}}},
    {"matmul_gelu", {{"m", "100"}, {"n", "77"}, {"k", "123"}}},
    {"matmul_all_reduce", {{"m", "100"}, {"n", "80"}, {"k", "123"}, {"ranks", "2"}}},
    {"sparse_matmul", {{"m", "64"}, {"n", "256"}, {"k", "384"}}},
    {"sampled_matmul", {{"m", "256"}, {"n", "384"}, {"k", "64"}}},
    {"attention", {{"heads", "2"}, {"seq_q", "100"}, {"seq_kv", "150"}}},
};

// The report, and a digest of each output.
std::string outcome_of(const KernelInfo& kernel, const std::string& threads) {
  RunRequest request{{"kernel", kernel.name}};
  if (kSmaller.contains(kernel.name)) request.params = kSmaller.at(kernel.name);
  request.set({"chip", "950"});
  request.set({"threads", threads});
  request.set({"no_verify", "true"});
  std::string outputs;
  const Report report =
      Runner().run(kernel, request, {}, [&](const std::string& name, const Tensor& tensor) {
        outputs += name + digest({reinterpret_cast<const char*>(tensor.data()),
                                  static_cast<std::size_t>(tensor.bytes())});
      });
  EXPECT_TRUE(report.ok());
  return to_json(report) + outputs;
}

TEST(EveryKernel, GivesTheSameBytesAndCyclesOnEachSimdTargetAndOnThreads) {
  for (const KernelInfo& kernel : registered_kernels()) {
    SCOPED_TRACE(kernel.name);
    const std::string alone = outcome_of(kernel, "1");
    on_every_simd_target([&] { EXPECT_EQ(outcome_of(kernel, "3"), alone); });
  }
}

}  // namespace
}  // namespace cubesim::testing
