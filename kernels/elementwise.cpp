// z = x op y, or z = op(x): load, compute, store, each on its own pipe.

#include <cmath>

#include "cubesim/kernels/vector_kernel.h"

namespace cubesim {
namespace {

enum class Domain { any, positive, nonzero };

struct Operation {
  std::string name;
  VOp op;
  int inputs;
  double (*reference)(double, double);
  Domain last_input = Domain::any;
};

const std::vector<Operation>& operations() {
  static const std::vector<Operation> all{
      {"add", VOp::add, 2, [](double x, double y) { return x + y; }},
      {"sub", VOp::sub, 2, [](double x, double y) { return x - y; }},
      {"mul", VOp::mul, 2, [](double x, double y) { return x * y; }},
      {"div", VOp::div, 2, [](double x, double y) { return x / y; }, Domain::nonzero},
      {"max", VOp::max, 2, [](double x, double y) { return std::max(x, y); }},
      {"min", VOp::min, 2, [](double x, double y) { return std::min(x, y); }},
      {"abs", VOp::abs, 1, [](double x, double) { return std::abs(x); }},
      {"relu", VOp::relu, 1, [](double x, double) { return std::max(x, 0.0); }},
      {"exp", VOp::exp, 1, [](double x, double) { return std::exp(x); }},
      {"ln", VOp::ln, 1, [](double x, double) { return std::log(x); }, Domain::positive},
      {"sqrt", VOp::sqrt, 1, [](double x, double) { return std::sqrt(x); }, Domain::positive},
      {"rsqrt", VOp::rsqrt, 1, [](double x, double) { return 1 / std::sqrt(x); }, Domain::positive},
      {"reciprocal", VOp::reciprocal, 1, [](double x, double) { return 1 / x; }, Domain::nonzero},
  };
  return all;
}

std::vector<std::string> operation_names() {
  std::vector<std::string> names;
  for (const Operation& operation : operations()) names.push_back(operation.name);
  return names;
}

Plan::Generator keep_inside(Domain domain) {
  if (domain == Domain::any) return {};
  return [domain](Tensor& tensor) {
    std::vector<float> values = tensor.values();
    for (float& value : values)
      value = std::copysign(0.125F + 4 * std::abs(value), domain == Domain::positive ? 1 : value);
    tensor.assign(values);
  };
}

class Elementwise final : public VectorKernel {
 public:
  void plan(Plan& plan) override {
    settle_dtype(plan);
    const Chip& chip = plan.chip();
    const ArrayInfo* given = plan.given("x") != nullptr ? plan.given("x") : plan.given("y");
    if (given != nullptr) n.default_to(TensorSpec{{DType::u8}, given->shape}.bytes());
    const Extents shape = given != nullptr && !n.given() ? given->shape : Extents{n};
    widens_ = dtype == DType::bf16 && !chip.vector.bf16;

    Index size = std::min<Index>(16384, round_up(ceil_div(n, cores), kUnit));
    while (size > kUnit && ub_bytes(size) > chip.buffers[UB]) size = round_up(size / 2, kUnit);
    tile.default_to(size);
    require_room(chip, ub_bytes(tile), tile, stages);

    // However many axes the tensors have, the kernel sees one row.
    const auto flat = [&](const Global& tensor) {
      return Global(tensor.region(), {dtype}, {1, n});
    };
    for (int i = 0; i < operation().inputs; ++i) {
      const Domain domain = i + 1 == operation().inputs ? operation().last_input : Domain::any;
      const Global input =
          flat(plan.input(i == 0 ? "x" : "y", {dtype}, shape, keep_inside(domain)));
      inputs_.at(i) = bypass_l2 ? input.bypassing_l2() : input;
    }
    z_ = flat(plan.output("z", {dtype}, shape));
    tune_tile(plan, tile, stages, cores, plan.chip().vector_cores());
    plan.tile_text = to_string(VecTile{{tile}});
  }

  void run(Core& core) const override {
    const Capacity capacity = Capacity::line(tile);
    const bool is_binary = operation().inputs == 2;
    Ring<UB> x(core, "x", stages, dtype, capacity, kToVector);
    std::optional<Ring<UB>> y;
    if (is_binary) y.emplace(core, "y", stages, dtype, capacity, kToVector, Where{});
    Ring<UB> z(core, "z", stages, dtype, capacity, kFromVector);
    std::vector<Tile<UB>> wide;
    for (int i = 0; widens_ && i < operation().inputs; ++i)
      wide.emplace_back(core, i == 0 ? "x_fp32" : "y_fp32", DType::fp32, capacity, Where{});

    for (const Span part : Cuts(share_of(core, n, std::min<Index>(tile, kUnit)), tile)) {
      x.push(inputs_[0].block(part));
      if (y) y->push(inputs_[1].block(part));
      const TileView<UB>& first = x.front();
      const TileView<UB>* second = y ? &y->front() : nullptr;
      if (widens_) {
        vec::convert(wide[0], first);
        if (y) vec::convert(wide[1], *second);
        vec::apply(operation().op, wide[0], wide[0], y ? &wide[1] : nullptr);
        vec::convert(z.acquire(), wide[0]);
      } else {
        vec::apply(operation().op, z.acquire(), first, second);
      }
      x.pop();
      if (y) y->pop();
      z.publish();
      store(z_.block(part), z.front());
      z.pop();
    }
  }

  void verify(Verifier& host) const override {
    const Tensor& z = host[z_];
    constexpr Index kPiece = 1 << 13;
    std::vector<double> x(kPiece), y(kPiece);
    for (const Span rows : Cuts(z.rows(), std::max<Index>(kPiece / z.cols(), 1))) {
      for (const Span cols : Cuts(z.cols(), kPiece)) {
        host[inputs_[0]].read_values(rows, cols, x.data());
        if (operation().inputs == 2) host[inputs_[1]].read_values(rows, cols, y.data());
        for (Index i = 0; i < rows.size * cols.size; ++i) {
          const double exact = operation().reference(x[i], y[i]);
          std::tie(x[i], y[i]) = std::minmax({exact * (1 - 0x1p-23), exact * (1 + 0x1p-23)});
        }
        host.expect_between(z_, rows, cols, x.data(), y.data());
      }
    }
  }

 private:
  static constexpr Index kUnit = 256;  // elements: cores part on whole lines of L2

  const Operation& operation() const { return operations()[op]; }
  Index ub_bytes(Index elements) const {
    const Capacity capacity = Capacity::line(elements);
    return stages * (operation().inputs + 1) * capacity.bytes(UB, dtype) +
           (widens_ ? operation().inputs * capacity.bytes(UB, DType::fp32) : 0);
  }

  WordParam op{*this, "op", 0, operation_names(), "add to min take x and y; the rest take x"};
  Param<Index> n{*this, "n", 1 << 20, "elements", {1, Index{1} << 40}};
  Param<Index> tile{*this, "tile", kAuto, "elements in one load", kTileLimits};
  Param<Index> stages{*this, "stages", 2, "copies of each buffer", kStageLimits};
  Param<bool> bypass_l2{*this, "bypass_l2", false, "read the inputs past L2"};

  bool widens_ = false;  // on a chip without bf16 arithmetic
  std::array<Global, 2> inputs_;
  Global z_;
};

CUBESIM_KERNEL(Elementwise, "elementwise", "z = x op y, or z = op(x), on the vector cores");

}  // namespace
}  // namespace cubesim
