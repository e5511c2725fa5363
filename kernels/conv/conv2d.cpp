// The parameters of conv2d, and the plan that follows from them.

#include <cstring>

#include "cubesim/kernels/conv/tiling.h"
#include "cubesim/sim/data/conv_layout.h"
#include "cubesim/sim/data/convert.h"

namespace cubesim::conv {
namespace {

constexpr Limits kCount{1, 1 << 20};
constexpr Limits kFilter{1, 255};

// A value for both axes of the image, which each axis can override.
struct AxisParams {
  AxisParams(Parameters& kernel, const std::string& name, Index value, const std::string& help,
             Limits limits)
      : both(kernel, name, value, help, limits),
        down(kernel, name + "_h", kAuto, "the same, down the image alone", limits),
        across(kernel, name + "_w", kAuto, "the same, across it alone", limits) {}

  void settle(Index h, Index w) {
    down.default_to(both.given() ? *both : h);
    across.default_to(both.given() ? *both : w);
    if (*down == *across) both.default_to(down);
  }
  void settle() { settle(both, both); }

  Param<Index> both, down, across;
};

// One row of sums to start from for each bundle of `run` channels.
void pack_bias(Tensor& packed, const Tensor& bias, Index run) {
  const DType dtype = packed.spec().dtype();
  std::memset(packed.data(), 0, packed.bytes());
  for (Index channel = 0; channel < bias.cols(); ++channel) {
    const auto bits = static_cast<std::uint32_t>(bits_of(dtype, bias.at(0, channel)));
    packed.write({channel / run, 1}, {channel % run, 1}, &bits);
  }
}

class Conv2d final : public Kernel {
 public:
  void plan(Plan& plan) override {
    chip_ = &plan.chip();
    infer_problem(plan);
    job_ = {.problem = {dtype,
                        in_channels,
                        out_channels,
                        groups,
                        {height, filter.down, stride.down, dilation.down, padding.down},
                        {width, filter.across, stride.across, dilation.across, padding.across},
                        bias},
            .batch = batch,
            .relu = relu,
            .order = order,
            .unit_flag = unit_flag};
    check_problem();
    declare_tensors(plan);
    tiles.settle(job_, *chip_, cores);
    tiles.offer(plan, job_);
    plan.tune(order, {"linear", "swizzle:3:0", "swizzle:8:0"});

    const Shape output = job_.problem.output();
    const Index products = in_channels / groups * job_.problem.taps();
    plan.instruction_limit = kMaxInstructionLimit;
    plan.flops = 2 * static_cast<double>(batch * out_channels * output.rows * output.cols) *
                 static_cast<double>(products);
    plan.peak_flops_per_cycle = chip_->peak_flops_per_cycle(dtype);
    plan.tile_text = to_string(job_.tile);
  }

  void run(Core& core) const override { conv::run(job_, core); }
  void verify(Verifier& verifier) const override { conv::verify(job_, *chip_, verifier); }

 private:
  static const Extents* shape_of(const Plan& plan, std::string_view name, std::string_view axes) {
    const ArrayInfo* array = plan.given(name);
    if (array == nullptr) return nullptr;
    const auto is_count = [](Index extent) { return extent >= kCount.min && extent <= kCount.max; };
    if (array->shape.size() != 4 || !std::ranges::all_of(array->shape, is_count)) {
      refuse("the input '{}' has the shape {}, but must be {}, with each axis from {} to {}", name,
             to_string(array->shape), axes, kCount.min, kCount.max);
    }
    return &array->shape;
  }

  void infer_problem(const Plan& plan) {
    const Extents* x = shape_of(plan, "x", "NCHW");
    const Extents* w = shape_of(plan, "w", "OIHW");
    plan.infer_shape("x", {&batch, &in_channels, &height, &width});
    filter.settle();
    if (w != nullptr) {
      const Index per_group = (*w)[1];
      if (x == nullptr) in_channels.default_to(per_group * groups);
      if (in_channels % per_group != 0) {
        refuse("the input 'w' is {}, but its {} channels do not divide the {} of 'x'",
               to_string(*w), per_group, *in_channels);
      }
      groups.default_to(in_channels / per_group);
      out_channels.default_to((*w)[0]);
      filter.settle((*w)[2], (*w)[3]);
    }
    for (AxisParams* pair : {&stride, &padding, &dilation}) pair->settle();
    dtype.default_to(plan.format_of("x", plan.format_of("w", {})).dtype);
    out_dtype.default_to(plan.format_of("y", {is_float(dtype) ? *dtype : DType::int32}).dtype);
    bias.default_to(plan.has_input("bias"));
    if (const auto needed = order->core_count()) cores.default_to(*needed);
  }

  void check_problem() const {
    if (*dtype != DType::fp16 && *dtype != DType::bf16 && *dtype != DType::int8)
      refuse("dtype is {}, but must be fp16, bf16 or int8", name(dtype));
    if (chip_->k_per_cycle(dtype) == 0)
      refuse("the cube of {} cannot multiply {}", chip_->name, name(dtype));
    if (conversion_problem(*chip_, accumulator_for(dtype), out_dtype, false)) {
      refuse("out_dtype is {}, but with {} it must be {}", name(out_dtype), name(dtype),
             is_float(dtype) ? "fp16, bf16 or fp32" : "int32");
    }
    for (const Param<Index>* channels : {&in_channels, &out_channels}) {
      if (**channels % groups != 0)
        refuse("groups = {} does not divide {} = {}", *groups, channels->name(), **channels);
    }
    check_axis(job_.problem.down, filter.down, height);
    check_axis(job_.problem.across, filter.across, width);
    // The fixpipe steps from one block of channels to the next in 32 bits.
    constexpr Index kMostPixels = (Index{1} << 28) - 1;
    const Shape output = job_.problem.output();
    if (output.rows * output.cols > kMostPixels) {
      refuse("an output image is {} x {}, but can have at most {} pixels", output.rows, output.cols,
             kMostPixels);
    }
    order->check_cores(cores);
  }

  static void check_axis(const ConvAxis& axis, const Parameter& size, const Parameter& image) {
    if (axis.filter > kFilter.max)
      refuse("{} is {}, but can be at most {}", size.name(), axis.filter, kFilter.max);
    if (axis.reach(1) > axis.input + 2 * axis.padding) {
      refuse("{} = {} with dilation {} spans {} pixels, but {} = {} with padding {} has only {}",
             size.name(), axis.filter, axis.dilation, axis.reach(1), image.name(), axis.input,
             axis.padding, axis.input + 2 * axis.padding);
    }
  }

  void declare_tensors(Plan& plan) {
    const Shape output = job_.problem.output();
    const Index group_in = in_channels / groups;
    const Index group_out = out_channels / groups;
    const Index fitting = std::min(c0(dtype) / group_in, kFractalRows / group_out);
    const FractalZ weights{groups, merge_groups ? std::clamp<Index>(fitting, 1, groups) : 1};
    const Nc1hwc0 in{c0(dtype), weights.merged * group_in};
    const Nc1hwc0 out{kFractalRows, weights.merged * group_out};
    job_.bundles = weights.bundles();
    job_.in_channels = round_up(in.run, in.block);
    job_.out_channels = round_up(out.run, out.block);

    const TensorSpec x{{dtype}, {batch, in_channels, height, width}};
    const TensorSpec w{{dtype}, {out_channels, group_in, filter.down, filter.across}};
    const TensorSpec y{{out_dtype}, {batch, out_channels, output.rows, output.cols}};
    Job::Tensors& logical = job_.logical;
    logical = {plan.input("x", x.format, x.shape), plan.input("w", w.format, w.shape),
               plan.output("y", y.format, y.shape)};
    job_.packed = {
        plan.stage(logical.x, "x_nc1hwc0", in.spec(x),
                   [in](Tensor& to, const Tensor& from) { in.pack(to, from); }),
        plan.stage(logical.w, "w_fractal_z", weights.spec(w),
                   [weights](Tensor& to, const Tensor& from) { weights.pack(to, from); }),
        plan.stage(logical.y, "y_nc1hwc0", out.spec(y),
                   [out](Tensor& to, const Tensor& from) { out.unpack(to, from); })};
    if (!bias) return;
    const DType sum = accumulator_for(dtype);
    const DType given = plan.format_of("bias", {sum}).dtype;
    logical.bias =
        plan.input("bias", {is_float(dtype) && is_float(given) ? given : sum}, {out_channels});
    job_.packed.bias =
        plan.stage(*logical.bias, "bias_rows", {{sum}, {job_.bundles, job_.out_channels}},
                   [out](Tensor& to, const Tensor& from) { pack_bias(to, from, out.run); });
  }

  Param<DType> dtype{*this, "dtype", DType::fp16, "of x and w: fp16, bf16 or int8"};
  Param<DType> out_dtype{*this, "out_dtype", kAuto, "of y (default: dtype; int32 for int8)"};
  Param<Index> batch{*this, "batch", 1, "images", kCount};
  Param<Index> in_channels{*this, "in_channels", 128, "channels of x", kCount};
  Param<Index> height{*this, "height", 66, "of x", kCount};
  Param<Index> width{*this, "width", 66, "of x", kCount};
  Param<Index> out_channels{*this, "out_channels", 128, "channels of y", kCount};
  AxisParams filter{*this, "filter", 3, "the filter's height and width", kFilter};
  AxisParams stride{*this, "stride", 1, "pixels from one output to the next", {1, 63}};
  AxisParams padding{*this, "padding", 0, "zeros on each side of the image", {0, 255}};
  AxisParams dilation{*this, "dilation", 1, "pixels from one tap to the next", {1, 255}};
  Param<Index> groups{*this, "groups", 1, "separate convolutions that share out the channels",
                      kCount};
  Param<bool> bias{*this, "bias", false, "add the input bias to each output channel"};
  Param<bool> relu{*this, "relu", false, "replace negative results with 0"};
  TileParams tiles{*this};
  Param<bool> merge_groups{*this, "merge_groups", true, "let small groups share a fractal"};
  Param<bool> unit_flag{*this, "unit_flag", true, "overlap mmad and write-out"};
  Param<TileOrder> order{*this, "order", TileOrder{},
                         "linear, swizzle:OFFSET:DIRECTION or grid:RxC, over patches x channels"};

  const Chip* chip_ = nullptr;
  Job job_;
};

CUBESIM_KERNEL(Conv2d, "conv2d", "2D convolution on the cube cores, with groups, bias and ReLU");

}  // namespace
}  // namespace cubesim::conv
