// Any stream of instructions must end in a report, and in a trace that can be read.

#include "cubesim/models/device.h"
#include "cubesim/sim/isa/vector_table.h"
#include "cubesim/sim/trace/analysis.h"
#include "cubesim/sim/trace/trace_writer.h"
#include "fuzz/choices.h"
#include "fuzz/targets.h"

namespace cubesim::fuzz {
namespace {

constexpr Index kTensorBytes = 1 << 16;

// Converts to any field of an instruction.
struct Any {
  template <class Enum>
  Enum up_to(Enum last) const {
    return static_cast<Enum>(choose.below(static_cast<Index>(last) + 1));
  }
  template <class T>
  std::optional<T> maybe() const {
    if (choose.flip()) return static_cast<T>(*this);
    return std::nullopt;
  }
  Address in(Space usual) const {
    const Index kind = choose.below(16);
    const Space space = kind == 15 ? up_to(FB) : usual;
    const Index offset = kind < 13 ? 1024 * choose.below(8) : choose.number();
    const int region = kind == 14 ? *this : 1 + static_cast<int>(kind % 2);
    return {space, offset, space == GM ? region : 0, kind == 12};
  }
  Address in(Space one, Space other) const { return in(choose.flip() ? one : other); }

  template <std::integral T>
  operator T() const {
    return static_cast<T>(choose.number());
  }
  template <std::floating_point T>
  operator T() const {
    return static_cast<T>(choose.real());
  }
  operator bool() const { return choose.below(4) == 3; }
  operator DType() const {
    return choose.flip() ? up_to(DType::u64) : choose.flip() ? DType::fp32 : DType::fp16;
  }
  operator Pipe() const { return up_to(Pipe::FIX); }
  operator UnitFlag() const {
    return choose.among(std::array{UnitFlag::off, UnitFlag::off, UnitFlag::keep, UnitFlag::final});
  }
  operator Strided() const {
    return choose.flip() ? Strided{in(UB), *this, *this} : Strided{in(UB)};
  }
  operator Img2col::Filter() const {
    return choose.flip() ? Img2col::Filter{*this, *this, *this, *this, *this} : Img2col::Filter{};
  }
  operator ScatterTranspose::Blocks() const {
    ScatterTranspose::Blocks blocks;
    for (std::int16_t& block : blocks) block = *this;
    return blocks;
  }

  Choices& choose;
};

class Stream {
 public:
  Stream(Core& core, std::string_view bytes) : core_(core), choose_(bytes) {}

  void run() {
    while (choose_.any_left()) {
      if (choose_.below(4) == 3) {
        issue_control();
      } else if (core_.kind() == CoreKind::cube) {
        issue_cube();
      } else {
        issue_vector();
      }
    }
  }

 private:
  // An illegal instruction ends the launch, so most of them are only inspected.
  template <class T>
  void issue(void (Core::*call)(const T&, Where), T op) {
    static const std::vector<GmRegion> tensors(3, {.bytes = kTensorBytes});
    Inspector rules(core_.chip(), core_.kind(), tensors);
    rules.has_peers = core_.mix() == CoreMix::both;
    if constexpr (Masked<T>) op.mask = core_.mask();
    try {
      inspect(op, rules);
    } catch (const IllegalInstruction&) {
      if (choose_.below(32) != 31) return;
    }
    (core_.*call)(op, {});
  }

  void issue_control() {
    constexpr std::array kModes{CrossMode::all_cores, CrossMode::vector_pair,
                                CrossMode::cube_vector, CrossMode::pair, CrossMode::rank};
    switch (choose_.below(13)) {
      case 0: return core_.barrier_all();
      case 1: return core_.sync({x, x, x});
      case 2: return core_.set_flag({x, x, x});
      case 3: return core_.wait_flag({x, x, x});
      case 4: return core_.barrier(x);
      case 5: return issue(&Core::cross_set, {choose_.among(kModes), x, x, x});
      case 6: return issue(&Core::cross_wait, {x, x, x ? x : -1});
      case 7: {
        const Atomic atomic = x.up_to(Atomic::min);
        return core_.set_atomic(atomic, x);
      }
      case 8: return core_.set_hf32(x.up_to(Hf32::ties_away));
      case 9: return core_.set_overflow(x ? Overflow::ieee : Overflow::saturate);
      case 10: return core_.sync_all_cores();
      case 11: {
        const Address src = x.in(GM, UB);
        return void(core_.read(src, x));
      }
      default: {
        const ScalarWrite op{x.in(GM, UB), x};
        return core_.write(op.dst, op.dtype, x);
      }
    }
  }

  void issue_cube() {
    switch (choose_.below(12)) {
      case 0: return issue(&Core::copy, {x.in(L1, GM), x.in(GM, L1), x, x, x, x});
      case 1: return issue(&Core::nd_to_nz, {x.in(L1), x.in(GM), x, x, x, x, x, x, x, x, x});
      case 2: return issue(&Core::fill, {x.in(L1, L0A), x, x, x, x});
      case 3: return issue(&Core::load_bias, {x.in(BT), x.in(L1), x, x, x, x, x});
      case 4: return issue(&Core::load_quant, {x.in(FB), x.in(L1), x, x, x, x});
      case 5: return issue(&Core::load_2d, {x.in(L0A, L0B), x.in(L1, GM), x, x, x, x, x, x});
      case 6: return issue(&Core::load_2d_v2, {x.in(L0A, L0B), x.in(L1), x, x, x, x, x, x, x, x});
      case 7: return issue(&Core::load_transposed, {x.in(L0A, L0B), x.in(L1), x, x, x, x, x, x, x});
      case 8:
        return issue(&Core::load_3d,
                     {x.in(L0A, L0B), x.in(L1), x, x, x, x, x, x, x, x, x, x, x, x, x});
      case 9:
        return issue(&Core::mmad, {x.in(L0C), x.in(L0A), x.in(L0B), x, x, x, x,
                                   x.up_to(Start::bias), x.in(BT), x, x, x});
      default: return issue(&Core::fixpipe, any_fixpipe());
    }
  }

  Fixpipe any_fixpipe() {
    const Address dst = x ? x.in(L1, UB) : x.in(GM);
    Fixpipe op{dst, x.in(L0C), x, x, x.up_to(Fixpipe::Form::dn), x, x, x, x, x};
    if (x) op.clip = x.maybe<float>();
    if (x) op.quant = x.up_to(Quant::vector);
    if (x) op.split = x.up_to(Fixpipe::Split::n);
    if (x) op.sub_block = x;
    op.unit_flag = x;
    op.quant_word = x;
    op.quant_words = x.in(FB);
    for (Index* field :
         {&op.matrices, &op.src_matrix_pitch, &op.dst_matrix_pitch, &op.src_row_step}) {
      if (x) *field = x;
    }
    return op;
  }

  void issue_vector() {
    switch (choose_.below(14)) {
      case 0: return issue(&Core::copy, {x ? x.in(L1) : x.in(UB, GM), x.in(GM, UB), x, x, x, x});
      case 1:
        return issue(&Core::padded_copy,
                     {x.in(UB, GM), x.in(GM, UB), x, x, x, x, x, x, x, x.maybe<std::uint32_t>()});
      case 2: return set_mask(x ? Mask{x, x, x, x} : x ? Mask::counter(x) : Mask{});
      case 3: return issue(&Core::cast, {x, x, x.up_to(Rounding::odd), x ? x : 1.0F, x, x, x});
      case 4: return issue(&Core::compare, {x.up_to(Relation::ne), x, x, x.in(UB), x, x, x, x});
      case 5: return issue(&Core::select, {x, x, x, x, x.in(UB), x, x, x, x});
      case 6:
        return issue(&Core::reduce, {x.up_to(Reduce::Kind::min), x.up_to(Reduce::Over::repeat),
                                     x.up_to(Reduce::Gives::index), x, x.in(UB), x, x, x});
      case 7: return issue(&Core::gather, {x, x, x, x.in(UB), x, x.in(UB), x});
      case 8: return issue(&Core::broadcast, {x.in(UB), x.in(UB), x, x, x, x});
      case 9: return issue(&Core::transpose, {x.in(UB), x.in(UB)});
      case 10: return issue(&Core::scatter_transpose, {x.in(UB), x.in(UB), x, x, x, x, x, x, x, x});
      case 11: return issue(&Core::nd_to_nz, {x.in(L1), x.in(UB), x, x, x, x, x, x, x, x, x});
      default: return issue(&Core::vector, {x.up_to(VOp::dup), x, x, x, x, x, x, x});
    }
  }

  void set_mask(const Mask& mask) {
    // A counter may ask for billions of elements, which is slow but no fault.
    constexpr Index kMaxCount = 1 << 20;
    if (mask.count > kMaxCount && mask.count <= UINT32_MAX) return;
    core_.set_mask(mask);
    if (mask.count < 0 || mask.count > kMaxCount) core_.barrier_all();  // It is refused there.
  }

  Core& core_;
  Choices choose_;
  const Any x{choose_};
};

}  // namespace

void run_instructions(std::string_view bytes) {
  static std::array devices{Device(load_chip("910b2"), {.threads = 1}),
                            Device(load_chip("950"), {.threads = 1})};
  Choices choose(bytes);
  Device& device = devices.at(choose.below(2));
  const Grid grid{1 + choose.below(2), Any{choose}.up_to(CoreMix::both), 1 + choose.below(2)};
  const std::string path = choose.below(8) == 7 ? scratch_file("t.json") : "";
  const std::string_view stream = choose.text(bytes.size());

  device.reset();
  device.write(device.allocate("written", {{DType::u8}, {kTensorBytes}}));
  device.allocate("unwritten", {{DType::u8}, {kTensorBytes}});
  std::optional<TraceWriter> writer;
  if (!path.empty())
    writer.emplace(path, device.chip(), TraceWriter::Options{.with_sources = false});
  const Report report = device.launch(grid, [&](Core& core) { Stream(core, stream).run(); },
                                      {.observer = writer ? &*writer : nullptr});
  for (const Diagnostic& fault : report.diagnostics) {
    if (fault.kind == Diagnostic::Kind::exception) throw std::logic_error(to_string(fault));
  }
  if (!writer) return;
  writer->finish(report);
  try {
    trace::summary_text(trace::Analysis(trace::read(path)));
  } catch (const RequestError& refusal) {
    throw std::logic_error(refusal.what());
  }
}

}  // namespace cubesim::fuzz
