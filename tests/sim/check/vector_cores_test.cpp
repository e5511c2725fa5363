// Faults on the vector cores and between them and their cube core, each beside its repair.

#include "support/check_bench.h"

namespace cubesim::testing {
namespace {

using enum Pipe;
using enum DType;
using ::testing::Each;
using ::testing::ElementsAre;
using Split = Fixpipe::Split;

constexpr Grid kVectorCore{1, CoreMix::vector};
constexpr Grid kCluster{1, CoreMix::both};

Strided ub(Index offset) { return {{UB, offset}}; }
void set_to(Core& core, Index offset, double value) {
  core.vector({.op = VOp::dup, .dst = ub(offset), .scalar = value});
}
void load_all(Core& core, Index offset, const Global& from, Where where = {}) {
  core.copy({{UB, offset}, from.address(), from.shape().rows * from.shape().cols / 8}, where);
}
void store_all(Core& core, const Global& to, Index offset, Where where = {}) {
  core.padded_copy({to.address(), {UB, offset}, fp32, to.shape().rows * to.shape().cols * 4},
                   where);
}
void load_fractals(Core& core, Space operand, Address from, Index count, Where where = {}) {
  if (core.chip().name != "950")
    return core.load_2d({.dst = {operand}, .src = from, .repeats = count}, where);
  core.load_2d_v2({.dst = {operand},
                   .src = from,
                   .m_steps = count,
                   .k_steps = 1,
                   .src_stride = count,
                   .dst_stride = count},
                  where);
}
// The 950 cannot fill L0A and L0B directly.
void load_ones(Core& core) {
  constexpr Address kOnes{L1, 0x1000};
  core.fill({.dst = kOnes, .units = 64, .pattern = 0x3C00'3C00});
  core.barrier_all();
  for (const Space operand : {L0A, L0B}) load_fractals(core, operand, kOnes, 4);
  core.barrier_all();
}
// Leaves 16 x 32 sums of 32 in L0C, ready for the fixpipe.
void make_sums(Core& core) {
  load_ones(core);
  core.mmad(product(16, 32, 32));
  core.sync({M, FIX});
}

class VectorFaults : public CheckBench {
 protected:
  // A timing-only run refuses a kernel that reads data.
  Messages launch_with_data(const Body& body) {
    Messages messages;
    for (const Diagnostic& fault : device().launch(kVectorCore, body).diagnostics)
      messages.push_back(to_string(fault));
    return messages;
  }
};

TEST_F(VectorFaults, AWaitInALoopThatNeverRunsOrdersNothing) {
  const Global x = tensor("x", fp32, {64}, 6), d = tensor("d", fp32, {64}, 2),
               y = tensor("y", fp32, {64});
  const auto divide = [&](int rounds) {
    return launch(
        [&](Core& core) {
          load_all(core, 0, x, at(1));
          load_all(core, 0x100, d, at(2));
          for (int i = 0; i < rounds; ++i) core.sync({MTE2, V});
          core.vector({.op = VOp::div, .dst = ub(0x200), .a = ub(0), .b = ub(0x100)}, at(3));
          core.sync({V, MTE3});
          store_all(core, y, 0x200);
        },
        kVectorCore);
  };
  EXPECT_THAT(divide(0), ::testing::IsSupersetOf({says({"[race]", "k.cpp:1", "k.cpp:3", "MTE2->V"}),
                                                  says({"[race]", "k.cpp:2", "k.cpp:3"})}));
  EXPECT_THAT(divide(1), clean());
  EXPECT_THAT(values(y), Each(3));
}

TEST_F(VectorFaults, DependentInstructionsNeedABarrierOnA2Only) {
  for (const std::string chip : {"910b2", "950"}) {
    for (const bool barrier : {false, true}) {
      use_chip(chip);
      const Global y = tensor("y", fp32, {64});
      const Messages messages = launch(
          [&](Core& core) {
            set_to(core, 0, 5);
            set_to(core, 0x100, 3);
            core.barrier(V);
            core.vector({.op = VOp::max, .dst = ub(0x200), .a = ub(0), .b = ub(0x100)}, at(1));
            if (barrier) core.barrier(V);
            core.vector({.op = VOp::sub, .dst = ub(0x300), .a = ub(0x100), .b = ub(0x200)}, at(2));
            core.sync({V, MTE3});
            store_all(core, y, 0x300);
          },
          kVectorCore);
      EXPECT_THAT(messages, barrier || chip == "950"
                                ? clean()
                                : only({"read after write", "[0x200, 0x300)", "barrier(Pipe::V)"}));
      EXPECT_THAT(values(y), Each(-2));
    }
  }
}

TEST_F(VectorFaults, AWorkspaceNeedsACrossCoreFlag) {
  const Global w = tensor("w", fp32, {16, 16}, 0), y = tensor("y", fp32, {16, 16});
  const auto hand_over = [&](bool flag) {
    return launch(
        [&](Core& core) {
          if (core.kind() == CoreKind::cube) {
            make_sums(core);
            core.fixpipe(sums_to(w), at(1));
            if (flag) core.cross_set({CrossMode::cube_vector, FIX, 0});
            return;
          }
          if (flag) core.cross_wait({MTE2, 0});
          if (core.sub_block() == 1) return;
          load_all(core, 0, w, at(2));
          core.sync({MTE2, V});
          core.vector({.op = VOp::adds, .dst = ub(0), .a = ub(0), .scalar = 1, .repeats = 4});
          core.sync({V, MTE3});
          store_all(core, y, 0);
        },
        kCluster);
  };
  EXPECT_THAT(hand_over(false), only({"[race]", "cube core 0", "vector core 0", "1024 B"}));
  EXPECT_THAT(hand_over(true), clean());
  EXPECT_THAT(values(y), Each(33));
}

TEST_F(VectorFaults, ACounterHoldsFifteenSignals) {
  const Global w = tensor("w", fp32, {16, 16, 16});
  const auto run_ahead = [&](Index tiles) {
    return launch(
        [&](Core& core) {
          const bool produces = core.kind() == CoreKind::cube;
          produces ? make_sums(core) : core.cross_wait({MTE2, 1});
          for (Index i = 0; i < tiles; ++i) {
            produces ? core.fixpipe(sums_to(w.matrix(i))) : core.cross_wait({MTE2, 0});
            produces ? core.cross_set({CrossMode::cube_vector, FIX, 0}, at(1))
                     : load_all(core, 0x400 * i, w.matrix(i));
          }
          if (produces) core.cross_set({CrossMode::cube_vector, FIX, 1});
        },
        kCluster);
  };
  EXPECT_THAT(run_ahead(16), only({"k.cpp:1", "[flag_overflow]", "to 16"}));
  EXPECT_THAT(run_ahead(15), clean());
}

TEST_F(VectorFaults, AnAddMayEndAtTheLastByteOfUb) {
  const auto add = [&](Index count) {
    return launch(
        [&](Core& core) {
          core.set_mask(Mask::counter(count));
          core.vector({.op = VOp::add, .dst = ub(8 * count), .a = ub(0), .b = ub(4 * count)},
                      at(1));
          core.set_mask({});
        },
        kVectorCore);
  };
  EXPECT_THAT(add(16392), only({"k.cpp:1", "[illegal_instruction]", "has 196608 B"}));
  EXPECT_THAT(add(16384), clean());
}

TEST_F(VectorFaults, AnAccumulatorThatNothingStartedIsNamed) {
  const Global y = tensor("y", fp32, {64});
  const auto body = [&](Core& core) {
    set_to(core, 0, 1);
    core.barrier(V);
    core.vector({.op = VOp::madd, .dst = ub(0x100), .a = ub(0), .b = ub(0)}, at(1));
    core.sync({V, MTE3});
    store_all(core, y, 0x100);
  };
  EXPECT_THAT(launch(body, kVectorCore),
              only({"[unwritten_read]", "k.cpp:1", "reads UB [0x100, 0x200)"}));
}

TEST_F(VectorFaults, AMaskMustBeRestored) {
  for (const Mask mask : {Mask::lanes(0, 64), Mask::counter(5)}) {
    EXPECT_THAT(launch([&](Core& core) { core.set_mask(mask, at(1)); }, kVectorCore),
                only({"k.cpp:1", "[mode_left_on]", "set_mask({})"}));
    EXPECT_THAT(launch(
                    [&](Core& core) {
                      core.set_mask(mask);
                      core.set_mask({});
                    },
                    kVectorCore),
                clean());
  }
}

TEST_F(VectorFaults, TheScalarUnitWaitsForOtherPipesOnlyThroughFlags) {
  const auto peek = [&](bool flag) {
    return launch_with_data([&](Core& core) {
      set_to(core, 0, 5);
      if (flag) core.sync({V, S});
      core.read({UB, 8}, fp32, at(1));
    });
  };
  EXPECT_THAT(peek(false), ::testing::Contains(says({"k.cpp:1", "[race]", "V->S"})));
  EXPECT_THAT(peek(true), clean());

  const Global y = tensor("y", fp32, {1});
  const auto poke = [&](bool flag) {
    return launch(
        [&](Core& core) {
          core.write({UB}, fp32, 7);
          core.sync({S, MTE3});
          store_all(core, y, 0);
          if (flag) core.sync({MTE3, S});
          core.write({UB}, fp32, 8, at(1));
        },
        kVectorCore);
  };
  EXPECT_THAT(poke(false), only({"k.cpp:1", "write after read", "MTE3->S"}));
  EXPECT_THAT(poke(true), clean());
  EXPECT_THAT(values(y), ElementsAre(7));
}

TEST_F(VectorFaults, AScalarReadOfUnwrittenBytesIsReported) {
  const Global y = tensor("y", fp32, {8});
  for (const Address first : {Address{UB}, y.address()}) {
    const auto read = [&](Index offset) {
      return launch_with_data([&](Core& core) {
        core.write(first, fp32, 1);
        core.read(first + offset, fp32, at(1));
      });
    };
    EXPECT_THAT(read(4), only({"k.cpp:1", "[unwritten_read]"}));
    EXPECT_THAT(read(0), clean());
  }
}

TEST_F(VectorFaults, UndefinedLanesAreReportedOnlyWhereTheyReachGm) {
  struct Case {
    const char* name;
    Body work;  // from 0x0, which has 16 defined lanes, and 0x100, which is all defined, to 0x200
    Index defined;
  };
  const auto sum = [](Reduce::Over over) {
    return Reduce{.over = over, .dst = {UB, 0x200}, .src = ub(0)};
  };
  const std::vector<Case> cases{
      {"a", [](Core& core) { core.vector({.op = VOp::exp, .dst = ub(0x200), .a = ub(0)}); }, 16},
      {"b",
       [](Core& core) {
         core.vector({.op = VOp::add, .dst = ub(0x200), .a = ub(0x100), .b = ub(0)});
       },
       16},
      {"dst", [](Core& core) { core.vector({.op = VOp::axpy, .dst = ub(0x200), .a = ub(0x100)}); },
       0},
      {"partly written dst",
       [](Core& core) {
         core.vector({.dst = ub(0x200), .a = ub(0)});
         core.barrier(V);
         core.vector({.op = VOp::mla, .dst = ub(0x200), .a = ub(0x100), .b = ub(0x100)});
       },
       16},
      {"masked off",
       [](Core& core) {
         core.set_mask(Mask::lanes(0, 5));
         set_to(core, 0x200, 1);
       },
       5},
      {"counted",
       [](Core& core) {
         core.set_mask(Mask::counter(11));
         set_to(core, 0x200, 1);
       },
       11},
      {"cast", [](Core& core) { core.cast({.dst = ub(0x200), .src = ub(0)}); }, 8},
      {"pairs", [&](Core& core) { core.reduce(sum(Reduce::Over::pair)); }, 8},
      {"blocks", [&](Core& core) { core.reduce(sum(Reduce::Over::block)); }, 2},
      {"repeat", [&](Core& core) { core.reduce(sum(Reduce::Over::repeat)); }, 0},
      {"masked repeat",
       [&](Core& core) {
         core.set_mask(Mask::lanes(0, 16));
         core.reduce(sum(Reduce::Over::repeat));
       },
       1},
      {"select",
       [](Core& core) {
         core.compare({.bits = {UB, 0x300}, .a = ub(0), .b = ub(0x100)});
         core.barrier(V);
         core.select({.dst = ub(0x200), .bits = {UB, 0x300}, .a = ub(0x100), .b = ub(0x100)});
       },
       16},
      {"broadcast",
       [](Core& core) {
         core.broadcast({.dst = {UB, 0x200}, .src = {UB}, .dtype = fp32, .repeats = 3});
       },
       128}};
  for (const char* chip : {"910b2", "950"}) {
    use_chip(chip);
    const Global x = tensor("x", fp32, {16}, 1), y = tensor("y", fp32, {192});
    for (const Case& one : cases) {
      SCOPED_TRACE(fmt::format("{} {}", chip, one.name));
      const auto store_first = [&](Index count) {
        return launch(
            [&](Core& core) {
              load_all(core, 0, x);
              set_to(core, 0x100, 2);
              core.barrier_all();
              one.work(core);
              core.set_mask({});
              core.sync({V, MTE3});
              store_all(core, y.block({0, count}), 0x200);
            },
            kVectorCore);
      };
      EXPECT_THAT(store_first(one.defined), clean());
      EXPECT_THAT(store_first(one.defined + 1),
                  only({"[unwritten_read]", fmt::format("y[{}]", one.defined)}));
    }
  }
}

class PeerPaths : public CheckBench {
 protected:
  PeerPaths() { use_chip("950"); }

  static void send_sums(Core& core, Split split, int sub_block = 0) {
    core.fixpipe({.dst = {UB},
                  .src = {L0C},
                  .rows = 16,
                  .cols = 32,
                  .src_stride = 16,
                  .dst_stride = split == Split::n ? 16 : 32,
                  .split = split,
                  .sub_block = static_cast<std::int8_t>(sub_block)},
                 at(1));
  }
};

TEST_F(PeerPaths, SumsInUbNeedAFlagOnThePipeThatReadsThem) {
  const Global y = tensor("y", fp32, {2, 1, 512});
  for (const Split split : {Split::none, Split::m, Split::n}) {
    const Index count = split == Split::none ? 512 : 256;
    const auto receive = [&](Pipe waits, Index length, Grid grid = kCluster) {
      return launch(
          [&](Core& core) {
            if (core.kind() == CoreKind::cube) {
              make_sums(core);
              send_sums(core, split, split == Split::none ? 1 : 0);
              return core.cross_set({CrossMode::cube_vector, FIX, 0});
            }
            core.cross_wait({waits, 0});
            if ((core.sub_block() == 1 || split != Split::none) && core.block() == grid.blocks - 1)
              store_all(core, y.matrix(core.sub_block()).block({0, length}), 0, at(2));
          },
          grid);
    };
    EXPECT_THAT(
        receive(V, count),
        ::testing::Contains(says({"[race]", "k.cpp:1", "k.cpp:2", "cross_wait for it on MTE3"})));
    EXPECT_THAT(receive(MTE3, count), clean());
    EXPECT_EQ(values(y).at(512 + count - 1), 32);
    const Grid queued{3, CoreMix::both, 1};
    EXPECT_THAT(receive(MTE3, count, queued), clean());
    EXPECT_THAT(receive(V, count, queued), ::testing::Contains(says({"[race]"})));
    if (split != Split::none) {
      EXPECT_THAT(receive(MTE3, count + 1), only({"[unwritten_read]"}));
    }
  }
}

TEST_F(PeerPaths, SumsReachOnlyTheVectorCoreThatIsNamed) {
  const Global y = tensor("y", fp32, {8});
  const auto body = [&](Core& core) {
    if (core.kind() == CoreKind::cube) {
      make_sums(core);
      send_sums(core, Split::none, 1);
    } else if (core.sub_block() == 0) {
      store_all(core, y, 0);
    }
  };
  EXPECT_THAT(launch(body, kCluster), only({"[unwritten_read]"}));
}

TEST_F(PeerPaths, RowsInL1NeedAFlagFromEachVectorCoreAndBytesOfTheirOwn) {
  const Global c = tensor("c", fp32, {16, 16});
  // Each vector core writes `blocks` of a fractal of 16, the second from block `second`.
  const auto multiply = [&](Index blocks, Index second, Pipe second_waits) {
    return launch(
        [&](Core& core) {
          if (core.kind() == CoreKind::vector) {
            core.vector({.op = VOp::dup, .dtype = fp16, .dst = ub(0), .scalar = 2});
            core.sync({V, MTE3});
            core.copy({{L1, core.sub_block() * second * kBlockBytes}, {UB}, blocks}, at(1));
            return core.cross_set({CrossMode::pair, MTE3, 3});
          }
          load_ones(core);
          core.cross_wait({MTE1, 3});
          core.cross_wait({second_waits, 16 + 3});
          load_fractals(core, L0A, {L1}, 1, at(2));
          core.sync({MTE1, M});
          core.mmad(product());
          core.sync({M, FIX});
          core.fixpipe(sums_to(c));
        },
        kCluster);
  };
  EXPECT_THAT(multiply(8, 8, MTE1), clean());
  EXPECT_THAT(values(c), Each(32));
  EXPECT_THAT(multiply(8, 8, M),
              ::testing::Contains(says({"read after write", "vector core 1", "k.cpp:2"})));
  EXPECT_THAT(multiply(8, 7, MTE1), ::testing::Contains(says({"write after write", "32 B"})));
  EXPECT_THAT(multiply(7, 8, MTE1), only({"[unwritten_read]"}));
}

TEST_F(PeerPaths, APairFlagReachesOnePeerAndHasElevenIds) {
  const auto signal = [&](int id, int sub_block, int waits_for) {
    return launch(
        [&](Core& core) {
          if (core.kind() == CoreKind::cube) return core.cross_set({CrossMode::pair, FIX, id});
          if (core.sub_block() == sub_block) core.cross_wait({V, waits_for});
        },
        kCluster);
  };
  EXPECT_THAT(signal(10, 0, 10), clean());
  EXPECT_THAT(signal(26, 1, 10), clean());
  EXPECT_THAT(signal(10, 1, 10), only({"[deadlock]", "vector core 1"}));
  EXPECT_THAT(signal(16, 2, 0), only({"[flag_left_set]", "vector core 1"}));
  for (const int id : {-1, 11, 15, 27})
    EXPECT_THAT(signal(id, 2, 0), only({"[illegal_instruction]", "id"}));
  EXPECT_THAT(signal(16, 1, 16), only({"[illegal_instruction]", "id"}));
  EXPECT_THAT(launch(
                  [](Core& core) {
                    core.cross_set({CrossMode::pair, V, 0});
                  },
                  kVectorCore),
              only({"both kinds of core"}));
  use_chip("910b2");
  EXPECT_THAT(signal(0, 0, 0), only({"910b2 has no mode pair"}));
}

}  // namespace
}  // namespace cubesim::testing
