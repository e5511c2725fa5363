#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cubesim/sim/api/global.h"
#include "cubesim/sim/config/chip.h"
#include "cubesim/sim/config/parameter.h"
#include "cubesim/sim/data/tensor_file.h"
#include "cubesim/sim/isa/inspector.h"

namespace cubesim {

inline constexpr Index kDefaultInstructionLimit = 50'000'000;
inline constexpr Index kMaxInstructionLimit = 2'000'000'000;

/// Where a plan gets the contents of the inputs that it has to look into.
struct InputSource {
  /// Fills a row-major tensor from the given input of that name.
  std::function<void(const std::string& name, Tensor&)> read{};
  /// Of the inputs that are not given.
  std::uint64_t seed = 1;
};

/// What a kernel needs for one launch: its tensors, and how many blocks.
class Plan {
 public:
  /// Fills an input that the user did not give. It finds the tensor already random.
  using Generator = std::function<void(Tensor&)>;
  struct Operand {
    std::string name;
    GmRegion::Role role;
    TensorSpec spec;
    Generator generate;
    bool is_control = false;
    /// Of a known input or a table. `generate` copies them.
    std::shared_ptr<const Tensor> contents{};
    /// Refuses a tensor that does not hold them.
    void check_contents(const Tensor& bound) const;
  };
  /// Fills all of `to`, padding included.
  using Conversion = std::function<void(Tensor& to, const Tensor& from)>;
  struct Staging {
    std::size_t original;  // among the operands
    std::size_t copy;
    Conversion convert;
  };
  struct Tunable {
    std::string name;
    std::vector<std::string> values;
    std::string chosen;  // by default; it is one of the values
  };
  struct Known {
    Global tensor;
    const Tensor& contents;
  };
  /// The inputs that the user gave, with their dtypes and shapes where those are known.
  using Given = std::map<std::string, std::optional<ArrayInfo>, std::less<>>;

  Plan(const Chip& chip, Given given, InputSource source = {})
      : chip_(chip), given_(std::move(given)), source_(std::move(source)) {}

  const Chip& chip() const { return chip_; }
  bool has_input(std::string_view name) const { return given_.contains(name); }
  /// The dtype and shape of a given input, or null. Refuses a batch of no matrices.
  const ArrayInfo* given(std::string_view name) const;
  const ArrayInfo* given_even_if_empty(std::string_view name) const;
  /// Defaults parameters to the last axes of a given input: infer_shape("a", {&m, &k}).
  void infer_shape(std::string_view name, std::initializer_list<Param<Index>*> extents) const;

  /// The format of a given tensor, or else `fallback`. A file settles only the dtype.
  Format format_of(std::string_view name, Format fallback) const;

  Global input(std::string name, Format format, Extents shape, Generator generate = {});
  /// An input that the kernel branches on, and that therefore exists in a timing-only run too.
  Global control_input(std::string name, Format format, Extents shape, Generator generate = {});
  /// A control input whose contents plan() needs, as when they settle the shape of another tensor.
  Known known_input(const std::string& name, DType dtype, Extents shape,
                    const Generator& generate = {});
  /// A control tensor of int32 that plan() has worked out. The device holds it, as a workspace.
  Global table(const std::string& name, const std::vector<Index>& values);
  Global output(std::string name, Format format, Extents shape);
  /// GM that the kernel uses between its own steps. It starts unwritten.
  Global workspace(std::string name, Format format, Extents shape);
  /// A workspace that stands in for an input or output, in a layout of the kernel's own. The host
  /// converts an input into it before the launch, and it into an output afterwards, untimed.
  Global stage(const Global& original, std::string name, TensorSpec spec, Conversion convert);
  const std::vector<Operand>& operands() const { return operands_; }
  const std::vector<Staging>& stagings() const { return stagings_; }
  /// What the cores may do with one of the operands. A staged copy has the role of its original.
  GmRegion::Role role_on_chip(const Operand& operand) const;

  /// Offers `cubesim tune` these values of a parameter, in an order in which neighbours are alike.
  /// Call it once the parameter has its value. Combinations that plan() refuses are skipped.
  void tune(const Parameter& parameter, const std::vector<ParamValue>& values);
  const std::vector<Tunable>& tunables() const { return tunables_; }

  /// Runs the kernel on this many chips; call it before declaring tensors. Matrix r of a tensor
  /// [ranks, rows, cols] then lies on chip r, and a tensor of any other shape on chip 0.
  void set_ranks(Index count);
  Index ranks = 1;

  /// The blocks to launch; with 0, one for each core. More blocks than cores queue.
  Index blocks = 0;
  /// A launch that issues more is taken never to end. The user's own limit overrides it.
  Index instruction_limit = kDefaultInstructionLimit;
  /// The useful work, and the most that the chip can do in a cycle, for the report.
  double flops = 0;
  double peak_flops_per_cycle = 0;
  /// A line on the tiles that were used, for the report.
  std::string tile_text;

 private:
  Global add(Operand operand);
  const Tensor& keep_contents(Tensor tensor);  // of the last operand

  const Chip& chip_;
  Given given_;
  std::vector<Operand> operands_;
  std::vector<Tunable> tunables_;
  InputSource source_;
  std::vector<Staging> stagings_;
};

/// For Plan::tune(): `first`, twice that and so on, and the values halfway between, up to `last`.
std::vector<ParamValue> doublings(Index first, Index last);

}  // namespace cubesim
