// z = x op y, or z = op(x): load, compute, store, each on its own pipe.

#include <cmath>

#include "cubesim/kernels/gelu.h"
#include "cubesim/kernels/placement.h"
#include "cubesim/kernels/vector_kernel.h"

namespace cubesim {
namespace {

enum class Domain { any, positive, nonzero };

struct Operation {
  std::string name;
  std::optional<VOp> op;  // none for GELU, which takes several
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
      {"gelu", std::nullopt, 1, [](double x, double) { return exact_gelu(x); }},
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
    widens_ = is_gelu() ? dtype != DType::fp32 : dtype == DType::bf16 && !chip.vector.bf16;

    Index size = std::min<Index>(16384, round_up(ceil_div(n, cores), kUnit));
    while (size > kUnit && offsets(size).end > chip.buffers[UB]) size = round_up(size / 2, kUnit);
    tile.default_to(size);
    require_room(chip, offsets(tile).end, tile, stages);
    place_buffers(chip);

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
    UbCursor cursor(core);
    cursor.skip_to(at_.y);
    std::optional<Ring<UB>> y;
    if (is_binary) y.emplace(core, "y", stages, dtype, capacity, kToVector, Where{});
    std::vector<Tile<UB>> wide;
    for (int i = 0; i < wide_tiles(); ++i) {
      cursor.skip_to(at_.wide.at(i));
      wide.emplace_back(core,
                        i == 0      ? "x_fp32"
                        : is_binary ? "y_fp32"
                                    : "z_fp32",
                        DType::fp32, capacity, Where{});
    }
    cursor.skip_to(at_.z);
    Ring<UB> z(core, "z", stages, dtype, capacity, kFromVector);

    for (const Span part : Cuts(share_of(core, n, std::min<Index>(tile, kUnit)), tile)) {
      x.push(inputs_[0].block(part));
      if (y) y->push(inputs_[1].block(part));
      const TileView<UB>& first = x.front();
      const TileView<UB>* second = y ? &y->front() : nullptr;
      if (widens_) {
        vec::convert(wide[0], first);
        if (y) vec::convert(wide[1], *second);
        TileView<UB>& result = wide[is_gelu() ? 1 : 0];
        compute(result, wide[0], y ? &wide[1] : nullptr);
        vec::convert(z.acquire(), result);
      } else {
        compute(z.acquire(), first, second);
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
          const double error = !std::isfinite(exact) ? 0
                               : is_gelu()           ? kGeluError * std::abs(x[i])
                                                     : 0x1p-23 * std::abs(exact);
          x[i] = exact - error;
          y[i] = exact + error;
        }
        host.expect_between(z_, rows, cols, x.data(), y.data());
      }
    }
  }

 private:
  static constexpr Index kUnit = 256;  // elements: cores part on whole lines of L2

  // In UB, where x comes first.
  struct Offsets {
    Index y = 0;
    std::array<Index, 2> wide{};
    Index z = 0;
    Index end = 0;
  };

  const Operation& operation() const { return operations()[op]; }
  bool is_gelu() const { return !operation().op; }
  int wide_tiles() const { return !widens_ ? 0 : is_gelu() ? 2 : operation().inputs; }
  // GELU reads its result back, beside x.
  bool z_is_source() const { return is_gelu() && !widens_; }

  void compute(TileView<UB>& z, const TileView<UB>& x, const TileView<UB>* y) const {
    const std::optional<VOp> single = operation().op;
    single ? vec::apply(*single, z, x, y) : gelu(z, x);
  }

  // Without a skew, the buffers follow each other with no gaps.
  Offsets offsets(Index elements, std::optional<Index> skew = std::nullopt) const {
    const Capacity capacity = Capacity::line(elements);
    const Index ring = stages * capacity.bytes(UB, dtype);
    Offsets at{.end = ring};
    const auto take = [&](Index bytes, bool is_second_source) {
      if (skew) at.end += ((is_second_source ? *skew : 0) - at.end) & (kBankRowBytes - 1);
      return std::exchange(at.end, at.end + bytes);
    };
    if (operation().inputs == 2) at.y = take(ring, true);
    for (int i = 0; i < wide_tiles(); ++i)
      at.wide.at(i) = take(capacity.bytes(UB, DType::fp32), i == 1);
    at.z = take(ring, z_is_source());
    return at;
  }

  void place_buffers(const Chip& chip) {
    const Index best = best_skew(chip);
    bank_skew.default_to(offsets(tile, best).end <= chip.buffers[UB] ? best : 0);
    if (bank_skew % kBlockBytes != 0)
      refuse("bank_skew is {}, but must be a multiple of {}", *bank_skew, kBlockBytes);
    at_ = offsets(tile, *bank_skew);
    if (bank_skew == 0 && at_.end > chip.buffers[UB]) at_ = offsets(tile);
    require_room(chip, at_.end, tile, stages);
    at_.z = far_end(chip, at_.end - at_.z, at_.z, at_.z % kBankRowBytes);
  }

  WordParam op{*this, "op", 0, operation_names(), "add to min take x and y; the rest take x"};
  Param<Index> n{*this, "n", 1 << 20, "elements", {1, Index{1} << 40}};
  Param<Index> tile{*this, "tile", kAuto, "elements in one load", kTileLimits};
  Param<Index> stages{*this, "stages", 2, "copies of each buffer", kStageLimits};
  Param<Index> bank_skew{*this,
                         "bank_skew",
                         kAuto,
                         "bytes from the first source to the second in a row of UB's banks",
                         {0, kBankRowBytes - kBlockBytes}};
  Param<bool> bypass_l2{*this, "bypass_l2", false, "read the inputs past L2"};

  bool widens_ = false;  // for GELU, and on a chip without bf16 arithmetic
  Offsets at_;
  std::array<Global, 2> inputs_;
  Global z_;
};

CUBESIM_KERNEL(Elementwise, "elementwise", "z = x op y, or z = op(x), on the vector cores");

}  // namespace
}  // namespace cubesim
