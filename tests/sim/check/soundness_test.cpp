// The race checker against a naive one, and against changes of timing, on random programs.

#include <gmock/gmock.h>

#include <deque>
#include <random>

#include "cubesim/models/device.h"
#include "cubesim/sim/data/random.h"
#include "support/naive_checker.h"

namespace cubesim::testing {
namespace {

using enum Pipe;

constexpr int kSeeds = 1500;
constexpr Address kShared{GM, 0, 1};
constexpr Address kConstant{GM, 0, 2};
const TensorSpec kSpec{{DType::int32}, {2048}};

// Writes one instruction after another on random cores, and hands over from each to the next.
// With every hand-over the program has one order; those that are left out may let it race.
class Author {
 public:
  Author(const Chip& chip, int seed) : random_(seed), buffers_(chip) {
    const CoreMix mix = one_of({CoreMix::cube, chip.sync.pair_flags ? CoreMix::both : CoreMix::cube,
                                CoreMix::vector, CoreMix::both});
    program_ = empty_program(mix == CoreMix::vector ? one_of({2, 4}) : pick(1, 2), mix);
    for (Stream& stream : program_) {
      load_buffers(
          cores_.emplace_back(recorders_.emplace_back(stream), chip, buffers_, stream.place));
    }
    has_peer_paths_ = mix == CoreMix::both && chip.paths[L0C][UB].bytes_per_cycle > 0;
    for (Core& core : cores_) {
      if (has_peer_paths_) core.sync_all_cores(line());
    }
    full_.resize(cores_.size());
    lapses_in_100_ = one_of({0, 15, 40, 70});
    for (Index left = pick(4, 24); left > 0; --left) {
      if (chance(25)) core_ = pick(0, std::ssize(cores_) - 1);
      if (chance(10)) write_scalar_work();
      cores_[core_].kind() == CoreKind::cube ? write_cube_work() : write_vector_work();
    }
    for (core_ = 0; core_ < std::ssize(cores_); ++core_) {
      while (!full_[core_].empty()) drain(*full_[core_].begin(), 1, UnitFlag::final);
    }
  }

  const Program& program() const { return program_; }

 private:
  Index pick(Index min, Index max) { return min + static_cast<Index>(random_() % (max - min + 1)); }
  bool chance(Index in_100) { return pick(0, 99) < in_100; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[pick(0, std::ssize(choices) - 1)];
  }
  Where line() { return {"random", ++lines_}; }
  Pipe any_pipe(const Core& core) {
    return core.kind() == CoreKind::cube ? one_of({MTE1, MTE2, MTE3, M, FIX})
                                         : one_of({MTE2, MTE3, V});
  }

  static void load_buffers(Core& core) {
    const bool cube = core.kind() == CoreKind::cube;
    core.copy({.dst = {cube ? L1 : UB}, .src = kConstant, .blocks = 256});
    if (cube) {
      core.load_2d({.dst = {L0A}, .src = kConstant, .repeats = 16});
      core.load_2d({.dst = {L0B}, .src = kConstant, .repeats = 16});
    }
    core.barrier_all();
  }

  void flag(Pipe from, Pipe to) {
    Core& core = cores_[core_];
    const Flag flag{from, to, next_flag_[{core_, from, to}]++ % kFlagIds};
    if (to == S || chance(70)) return core.sync(flag, line());
    core.wait_flag(flag, line());
    core.set_flag(flag, line());
  }

  void hand_over_in_core(Pipe from, Pipe to) {
    Core& core = cores_[core_];
    if (from == S && (to == S || chance(50))) return;  // Issue order is enough.
    const Pipe via = chance(30) ? S : any_pipe(core);
    if (chance(30) && has_flag(core.kind(), {from, via}) && has_flag(core.kind(), {via, to})) {
      flag(from, via);
      if (via != S || chance(50)) flag(via, to);
    } else if (from == to && chance(90)) {
      core.barrier(to, line());
    } else if (has_flag(core.kind(), {from, to}) && chance(90)) {
      flag(from, to);
    } else {
      core.barrier_all(line());
    }
  }

  void hand_over_between_cores(Pipe from, Pipe to) {
    constexpr int kFreeIds = 11;
    const Core::Place& giver = program_[last_core_].place;
    const Core::Place& taker = program_[core_].place;
    const auto cluster = [](const Core::Place& place) {
      return place.mix == CoreMix::vector ? place.block / kVectorCoresPerCube : place.block;
    };
    const bool near = cluster(giver) == cluster(taker);
    if (next_cross_id_ == kFreeIds || (!near && giver.kind != taker.kind) || chance(15)) {
      for (Core& core : cores_) core.sync_all_cores(line());
      return;
    }
    const CrossMode mode = !near                      ? CrossMode::all_cores
                           : giver.kind == taker.kind ? CrossMode::vector_pair
                                                      : CrossMode::cube_vector;
    const int id = next_cross_id_++;
    if (from == S) from = any_pipe(cores_[last_core_]);
    if (mode == CrossMode::cube_vector && cores_[core_].chip().sync.pair_flags && chance(60)) {
      cores_[last_core_].cross_set({CrossMode::pair, from, id + 16 * taker.sub_block}, line());
      return cores_[core_].cross_wait({to, id + 16 * giver.sub_block}, line());
    }
    for (Index i = 0; i < std::ssize(cores_); ++i) {
      Core& core = cores_[i];
      if (near && cluster(program_[i].place) != cluster(giver)) continue;
      if (core.kind() == giver.kind)
        core.cross_set({mode, i == last_core_ ? from : any_pipe(core), id}, line());
      if (core.kind() == taker.kind)
        core.cross_wait({i == core_ ? to : any_pipe(core), id}, line());
    }
  }

  // Orders the next instruction, on `pipe`, after the last one, unless it names a wrong pipe
  // or forgets.
  Core& next_on(Pipe pipe) {
    Pipe from = last_pipe_;
    Pipe to = pipe;
    const Index lapse = chance(lapses_in_100_) ? pick(1, 4) : 0;
    if (lapse == 1) from = any_pipe(cores_[last_core_]);
    if (lapse == 2) to = any_pipe(cores_[core_]);
    if (lapse <= 2)
      last_core_ == core_ ? hand_over_in_core(from, to) : hand_over_between_cores(from, to);
    last_core_ = core_;
    last_pipe_ = pipe;
    return cores_[core_];
  }

  template <class Store>
  void store(Pipe pipe, Store issue) {
    Core& core = next_on(pipe);
    const bool atomic = chance(40);
    if (atomic) core.set_atomic(Atomic::add, DType::int32, line());
    issue(core, atomic ? 4 : 1);
    if (atomic) core.set_atomic(Atomic::none, DType::int32, line());
  }

  BlockCopy block_copy(Address dst, Address src) {
    return {dst + 32 * pick(0, 16),
            src + 32 * pick(0, 16),
            pick(1, 3),
            pick(1, 4),
            pick(0, 5),
            pick(0, 5)};
  }

  void write_scalar_work() {
    static std::uint64_t ignored = 0;  // It must outlive the program.
    const bool in_ub = cores_[core_].kind() == CoreKind::vector && chance(60);
    const Address at = (in_ub ? Address{UB} : kShared) + 4 * pick(0, 70);
    Core& core = next_on(S);
    if (chance(50)) return core.write(at, DType::int32, lines_, line());
    core.try_issue(S, ScalarRead{at, DType::int32, &ignored}, line());
  }

  void compute() {
    const auto operand = [&] { return Strided{{UB, kRepeatBytes * pick(0, 3)}}; };
    Core& core = next_on(V);
    core.set_mask(Mask::lanes(pick(0, 20), pick(21, 64)), line());
    core.vector({.op = one_of({VOp::add, VOp::max, VOp::dup}),
                 .dtype = DType::int32,
                 .dst = operand(),
                 .a = operand(),
                 .b = operand()},
                line());
    core.set_mask({}, line());
  }

  void write_vector_work() {
    const Address ub{UB, 32 * pick(0, 6)};
    if (chance(35)) return compute();
    if (has_peer_paths_ && chance(35)) return next_on(MTE3).copy(block_copy({L1}, {UB}), line());
    if (chance(50)) {
      return next_on(MTE2).padded_copy(
          {ub, kShared + pick(0, 300), DType::u8, pick(1, 40), pick(1, 5), pick(0, 2), pick(0, 70)},
          line());
    }
    store(MTE3, [&](Core& core, Index unit) {
      core.padded_copy({kShared + unit * pick(0, 300 / unit), ub, DType::u8, unit * pick(1, 10),
                        pick(1, 5), unit * pick(0, 30), pick(0, 2)},
                       line());
    });
  }

  void write_cube_work() {
    switch (pick(0, 7)) {
      case 0: return next_on(MTE2).copy(block_copy({L1}, kShared), line());
      case 1:
        return store(MTE3,
                     [&](Core& core, Index) { core.copy(block_copy(kShared, {L1}), line()); });
      case 2:
        return next_on(MTE1).load_2d({.dst = {one_of({L0A, L0B}), 512 * pick(0, 2)},
                                      .src = {L1, 32 * pick(0, 32)},
                                      .repeats = pick(1, 2),
                                      .dst_gap = pick(0, 1)},
                                     line());
      case 3:
      case 4:
      case 5: return multiply(pick(0, 2), one_of({1, 2, 9, 10}));
      default: {
        const Index first = pick(0, 2);
        const Index count = pick(1, 2);
        return drain(first, count, unit_flag_if(full_among(first, count) == count));
      }
    }
  }

  Index full_among(Index first, Index count) const {
    return std::distance(full_[core_].lower_bound(first), full_[core_].lower_bound(first + count));
  }
  UnitFlag unit_flag_if(bool possible) {
    return possible ? one_of({UnitFlag::off, UnitFlag::keep, UnitFlag::final, UnitFlag::final})
                    : UnitFlag::off;
  }

  void multiply(Index first, Index count) {
    const UnitFlag unit_flag = unit_flag_if(full_among(first, count) == 0);
    for (Index i = 0; i < count && unit_flag == UnitFlag::final; ++i)
      full_[core_].insert(first + i);
    next_on(M).mmad({.c = {L0C, first * kSumFractalBytes},
                     .a = {L0A, 512 * pick(0, 2)},
                     .b = {L0B, 512 * pick(0, 2)},
                     .dtype = DType::int8,
                     .m = 16,
                     .n = 16 * count,
                     .k = 32,
                     .start = one_of({Start::zero, Start::keep}),
                     .unit_flag = unit_flag},
                    line());
  }

  void drain(Index first, Index count, UnitFlag unit_flag) {
    for (Index i = 0; i < count && unit_flag == UnitFlag::final; ++i) full_[core_].erase(first + i);
    Fixpipe op{.dst = kShared + 4 * pick(0, first < 3 ? 200 : 1500),
               .src = {L0C, first * kSumFractalBytes},
               .to = DType::int32,
               .from = DType::int32,
               .rows = pick(1, 3),
               .cols = 16 * count,
               .src_stride = 16,
               .dst_stride = pick(32, 64),
               .unit_flag = unit_flag};
    if (has_peer_paths_ && chance(60)) {
      op.dst = {UB, 32 * pick(0, 16)};
      op.dst_stride = 32;
      op.rows = 2;
      op.split = one_of({Fixpipe::Split::none, count == 2 ? Fixpipe::Split::n : Fixpipe::Split::m});
      op.sub_block = op.split == Fixpipe::Split::none && chance(50) ? 1 : 0;
      return next_on(FIX).fixpipe(op, line());
    }
    if (chance(75)) return store(FIX, [&](Core& core, Index) { core.fixpipe(op, line()); });
    op.dst = {L1, 32 * pick(0, 32)};
    op.form = Fixpipe::Form::nz;
    op.to = DType::fp16;
    op.quant = Quant::scalar;
    op.quant_word = QuantWord{.scale = 1.0F / 1024}.pack();
    next_on(FIX).fixpipe(op, line());
  }

  std::mt19937 random_;
  BufferMap buffers_;
  Program program_;
  std::deque<Recorder> recorders_;
  std::deque<Core> cores_;
  std::vector<std::set<Index>> full_;  // by core: the fractals that the unit flag marks
  std::map<std::tuple<Index, Pipe, Pipe>, int> next_flag_;
  bool has_peer_paths_ = false;
  int next_cross_id_ = 0;
  int lines_ = 0;
  Index lapses_in_100_ = 0;
  Index core_ = 0;
  Index last_core_ = 0;
  Pipe last_pipe_ = MTE2;
};

class Runner {
 public:
  explicit Runner(const Chip& chip)
      : device_(chip, {.threads = 1}), shared_(device_.allocate("shared", kSpec)) {
    fill_random(device_.write(device_.allocate("constant", kSpec)), 1, "constant");
  }

  /// The races. The programs may read unwritten sums, but have no other fault.
  std::set<LinePair> run(const Program& program) {
    fill_random(device_.write(shared_), 1, "shared");
    const Core::Place& place = program.front().place;
    const Report report =
        device_.launch({place.blocks, place.mix}, [&](Core& core) { replay(program, core); });
    std::set<LinePair> races;
    for (const Diagnostic& fault : report.diagnostics) {
      if (fault.kind == Diagnostic::Kind::race) {
        EXPECT_TRUE(races.insert(lines_of(fault)).second) << "twice: " << to_string(fault);
      } else {
        EXPECT_EQ(fault.kind, Diagnostic::Kind::unwritten_read) << to_string(fault);
      }
    }
    return races;
  }

  std::string bytes() {
    const Tensor& tensor = device_.read(shared_);
    return {reinterpret_cast<const char*>(tensor.data()), static_cast<std::size_t>(tensor.bytes())};
  }

 private:
  Device device_;
  Global shared_;
};

Chip with_random_timing(Chip chip, int seed) {
  std::mt19937 random(seed);
  const auto up_to = [&](Index max) { return 1 + static_cast<Index>(random() % max); };
  for (auto& from : chip.paths) {
    for (Chip::Path& path : from) {
      if (path.bytes_per_cycle > 0)
        path = {static_cast<double>(up_to(1 << up_to(9))), up_to(30), up_to(1 << up_to(12))};
    }
  }
  chip.hbm.latency = up_to(2000);
  chip.scalar.issue_cycles = up_to(20);
  chip.scalar.queue_depth = up_to(1 << up_to(5));
  chip.sync.flag_cycles = up_to(10);
  chip.sync.cross_core_latency = up_to(1 << up_to(11));
  chip.cube.latency = up_to(300);
  chip.cube.k_per_cycle.int8 = static_cast<double>(up_to(32));
  chip.launch.per_core_us = static_cast<double>(up_to(100)) / 100;
  return chip;
}

// The parameter: whether the chip has the 950's paths, flags and order. It keeps the instructions
// of A2, so that one author serves both.
class RandomPrograms : public ::testing::TestWithParam<bool> {
 protected:
  RandomPrograms() {
    if (!GetParam()) return;
    const Chip newer = load_chip("950");
    chip_.sync = newer.sync;
    chip_.vector.in_order = newer.vector.in_order;
    chip_.paths[L0C][UB] = newer.paths[L0C][UB];
    chip_.paths[UB][L1] = newer.paths[UB][L1];
  }
  Chip chip_ = load_chip("910b2");
};

TEST_P(RandomPrograms, GetTheVerdictOfTheNaiveChecker) {
  const std::vector<GmRegion> tensors(3, {.name = "", .spec = kSpec, .bytes = kSpec.bytes()});
  Runner runner(chip_);
  int race_free = 0;
  for (int seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const Author author(chip_, seed);
    const Verdict naive = check_naively(author.program(), chip_, tensors);
    ASSERT_FALSE(naive.hangs || naive.leaves_flags);
    const std::set<LinePair> races = runner.run(author.program());
    EXPECT_EQ(races.empty(), naive.races.empty()) << ::testing::PrintToString(naive.races);
    EXPECT_THAT(races, ::testing::IsSubsetOf(naive.races));
    race_free += naive.races.empty() ? 1 : 0;
  }
  EXPECT_GT(race_free, kSeeds / 3);
  EXPECT_LT(race_free, kSeeds * 2 / 3);
}

TEST_P(RandomPrograms, ThatPassGiveTheSameBytesWithAnyTiming) {
  Runner usual(chip_);
  std::deque<Runner> others;
  for (int seed = 0; seed < 6; ++seed) others.emplace_back(with_random_timing(chip_, seed));
  int races_that_showed = 0;
  for (int seed = 0; seed < kSeeds / 5 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const Author author(chip_, seed);
    const bool passes = usual.run(author.program()).empty();
    for (Runner& other : others) {
      EXPECT_EQ(other.run(author.program()).empty(), passes);
      const bool same_bytes = other.bytes() == usual.bytes();
      EXPECT_TRUE(same_bytes || !passes);
      races_that_showed += same_bytes ? 0 : 1;
    }
  }
  EXPECT_GT(races_that_showed, 0) << "the timings are too alike to prove anything";
}

INSTANTIATE_TEST_SUITE_P(OrderedAs950, RandomPrograms, ::testing::Bool());

}  // namespace
}  // namespace cubesim::testing
