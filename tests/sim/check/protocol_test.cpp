// Deadlocks, and the misuse of flags, modes, rings and tiles.

#include "support/check_bench.h"

namespace cubesim::testing {
namespace {

using enum Pipe;
using enum DType;
using ::testing::Each;
using ::testing::UnorderedElementsAre;

using Deadlocks = CheckBench;
using FlagFaults = CheckBench;
using ModeRegisters = CheckBench;
using RingFaults = CheckBench;
using TileFaults = CheckBench;

TEST_F(FlagFaults, OfALoopMustBePrimedAndDrained) {
  const auto loop = [&](int primed, int drained) {
    return launch([&](Core& core) {
      fill_operands(core);
      for (int id = 0; id < primed; ++id) core.set_flag({M, MTE1, id}, at(1));
      for (int k = 0; k < 4; ++k) {
        Mmad op = product();
        op.a.offset = Index{0x200} * (k % 2);
        core.wait_flag({M, MTE1, k % 2}, at(3));
        core.load_2d({op.a, {L1}, fp16, 1});
        core.sync({MTE1, M, k % 2}, at(4));
        core.mmad(op);
        core.barrier(M);
        core.set_flag({M, MTE1, k % 2}, at(5));
      }
      core.barrier_all(at(6));
      for (int id = 0; id < drained; ++id) core.wait_flag({M, MTE1, id});
    });
  };
  EXPECT_THAT(loop(1, 0),
              only({"k.cpp:3: error: [deadlock] MTE1 of cube core 0", "waits for flag M->MTE1 id 1",
                    "k.cpp:4: note: M of", "k.cpp:6: note", "before the loop"}));
  EXPECT_THAT(loop(2, 0),
              UnorderedElementsAre(says({"k.cpp:5: error: [flag_left_set]", "M->MTE1 id 0"}),
                                   says({"k.cpp:5: error: [flag_left_set]", "M->MTE1 id 1"})));
  EXPECT_THAT(loop(2, 2), clean());
}

TEST_F(FlagFaults, MustNotBeSetAgainWhilePending) {
  const Global sevens = tensor("sevens", fp32, {64}, 7);
  const Global w = tensor("w", fp32, {64}, 0);
  const Global y = tensor("y", fp32, {64});
  const auto round_trip = [&](bool waits_early) {
    return launch(
        [&](Core& core) {
          core.copy({{UB}, sevens.address(), 8});
          core.barrier_all();
          core.copy({w.address(), {UB}, 8}, at(1));
          core.set_flag({MTE3, MTE2}, at(2));
          if (waits_early) core.wait_flag({MTE3, MTE2});
          core.copy({{UB, 0x100}, w.address(), 8}, at(3));
          core.sync({MTE2, MTE3});
          core.copy({y.address(), {UB, 0x100}, 8});
          core.set_flag({MTE3, MTE2}, at(5));
          if (!waits_early) core.wait_flag({MTE3, MTE2});
          core.wait_flag({MTE3, MTE2});
        },
        {1, CoreMix::vector});
  };
  EXPECT_THAT(round_trip(true), clean());
  EXPECT_THAT(values(y), Each(7));
  EXPECT_THAT(round_trip(false),
              UnorderedElementsAre(says({"k.cpp:3: error: [race]", "k.cpp:1: note", "of 'w'"}),
                                   says({"k.cpp:5: error: [double_set]", "MTE3->MTE2 id 0",
                                         "vector core 0", "k.cpp:2: note", "another id"})));
}

TEST_F(FlagFaults, ASetThatOvertakesTheWaitBeforeItIsADoubleSet) {
  const Global x = tensor("x", fp32, {1024}, 1);
  EXPECT_THAT(launch([&](Core& core) {
                core.copy({{L1}, x.address(), 128});
                core.sync({MTE2, MTE1});
                core.sync({M, MTE1}, at(1));
                core.sync({M, MTE1}, at(2));
              }),
              only({"k.cpp:2: error: [double_set]", "k.cpp:1: note: MTE1 reaches this wait"}));
}

TEST_F(FlagFaults, ACrossCoreCounterHoldsFifteen) {
  const Global w = tensor("w", fp32, {16, 16, 16});
  const auto run_ahead = [&](Index tiles) {
    return launch(
        [&](Core& core) {
          if (core.kind() == CoreKind::vector) {
            core.cross_wait({.id = 1});
            for (Index i = 0; i < tiles; ++i) {
              core.cross_wait({.id = 0});
              core.copy({{UB, 0x400 * i}, w.matrix(i).address(), 32});
            }
            return;
          }
          fill_operands(core);
          core.mmad(product());
          core.sync({M, FIX});
          for (Index i = 0; i < tiles; ++i) {
            core.fixpipe(sums_to(w.matrix(i)));
            core.cross_set({CrossMode::cube_vector, FIX, 0}, at(1));
          }
          core.cross_set({CrossMode::cube_vector, FIX, 1});
        },
        {1, CoreMix::both});
  };
  EXPECT_THAT(run_ahead(16), only({"k.cpp:1: error: [flag_overflow]", "FIX of cube core 0",
                                   "counter 0 of vector core 0 to 16", "0 to 15"}));
  EXPECT_THAT(run_ahead(15), clean());
}

TEST_F(FlagFaults, CrossCoreSetsMustAllBeTaken) {
  const auto set_on = [&](CoreKind kind) {
    return launch(
        [&](Core& core) {
          if (core.kind() == kind && core.sub_block() == 0)
            core.cross_set({CrossMode::cube_vector, MTE2, 3}, at(1));
        },
        {1, CoreMix::both});
  };
  EXPECT_THAT(set_on(CoreKind::cube),
              only({"k.cpp:1: error: [flag_left_set]", "flag 3", "counts 1 on vector core 0"}));
  EXPECT_THAT(set_on(CoreKind::vector), only({"[flag_left_set]", "lacks the other cores' sets"}));
}

TEST_F(FlagFaults, TheUnitFlagMustBeClearedByTheStore) {
  const Global c = tensor("c", fp32, {16, 16});
  const auto multiply = [&](UnitFlag on_store) {
    return launch([&](Core& core) {
      fill_operands(core);
      core.mmad(product(16, 16, 16, Start::zero, UnitFlag::final), at(1));
      core.sync({M, FIX});
      core.fixpipe(sums_to(c, on_store));
    });
  };
  for (const UnitFlag on_store : {UnitFlag::off, UnitFlag::keep}) {
    EXPECT_THAT(multiply(on_store), only({"k.cpp:1: error: [unit_flag_left_set]", "1024 B of L0C",
                                          "next launch", "UnitFlag::final"}));
    EXPECT_THAT(values(c), Each(16));
  }
  for (int again = 0; again < 2; ++again) EXPECT_THAT(multiply(UnitFlag::final), clean());
  EXPECT_THAT(values(c), Each(16));
}

TEST_F(ModeRegisters, MustBeRestoredBeforeTheKernelEnds) {
  EXPECT_THAT(launch([](Core& core) {
                core.set_atomic(Atomic::add, fp32, at(1));
                core.set_hf32(Hf32::nearest_even, at(2));
                core.set_overflow(Overflow::saturate, at(3));
              }),
              UnorderedElementsAre(
                  says({"k.cpp:1: error: [mode_left_on]", "set_atomic(Atomic::none)"}),
                  says({"k.cpp:2: error: [mode_left_on]", "set_hf32(Hf32::off)"}),
                  says({"k.cpp:3: error: [mode_left_on]", "set_overflow(Overflow::ieee)"})));
}

TEST_F(ModeRegisters, ApplyToTheInstructionsBetweenTheirWrites) {
  const Global c = tensor("c", fp32, {3, 16, 16}, 5);
  EXPECT_THAT(launch([&](Core& core) {
                fill_operands(core);
                core.mmad(product());
                core.sync({M, FIX});
                for (Index i = 0; i < 3; ++i) {
                  core.fixpipe(sums_to(c.matrix(i)));
                  core.set_atomic(i == 0 ? Atomic::add : Atomic::none);
                }
              }),
              clean());
  const std::vector<float> sums = values(c);
  EXPECT_THAT((std::array{sums[0], sums[256], sums[512]}), ::testing::ElementsAre(16, 21, 16));
}

TEST_F(Deadlocks, AWaitWithNoSetIsToldOnceForAllCores) {
  EXPECT_THAT(launch(
                  [](Core& core) {
                    core.wait_flag({MTE2, MTE1, 3}, at(1));
                  },
                  {4}),
              only({"k.cpp:1: error: [deadlock] MTE1 of cube core 0", "MTE2->MTE1 id 3",
                    "never set", "3 more cores"}));
  EXPECT_THAT(launch([](Core& core) {
                core.sync({MTE2, MTE1}, at(1));
                core.wait_flag({MTE2, MTE1}, at(2));
              }),
              only({"k.cpp:2: error: [deadlock]", "the wait at line 1 took its last set"}));
}

TEST_F(Deadlocks, ACycleNamesEachWaitAndTheSetBehindIt) {
  EXPECT_THAT(
      launch([](Core& core) {
        core.wait_flag({M, MTE1}, at(1));
        core.wait_flag({MTE1, M}, at(2));
        core.set_flag({M, MTE1}, at(3));
        core.set_flag({MTE1, M}, at(4));
      }),
      only({"k.cpp:1: error: [deadlock] MTE1", "set at line 3 is held up in M behind line 2",
            "k.cpp:2: note: M", "set at line 4 is held up in MTE1 behind line 1"}));
}

TEST_F(Deadlocks, AFullQueueKeepsTheSetFromBeingIssued) {
  const Index depth = device().chip().scalar.queue_depth;
  const auto queue = [&](Index instructions) {
    return launch([&](Core& core) {
      core.wait_flag({MTE2, MTE1}, at(1));
      for (Index i = 1; i < instructions; ++i) core.barrier(MTE1);
      core.set_flag({MTE2, MTE1});
    });
  };
  EXPECT_THAT(queue(depth), clean());
  EXPECT_THAT(queue(depth + 1), only({"k.cpp:1: error: [deadlock]", "MTE1's queue of 32 is full",
                                      "issue the set sooner"}));
}

TEST_F(Deadlocks, TheUnitFlagHoldsAPipeThatTheOtherNeverReleases) {
  const Global c = tensor("c", fp32, {16, 16});
  const auto run = [&](UnitFlag on_mmads) {
    return launch([&](Core& core) {
      fill_operands(core);
      core.mmad(product(16, 16, 16, Start::zero, on_mmads));
      core.barrier(M);
      core.mmad(product(16, 16, 16, Start::keep, on_mmads), at(1));
      if (on_mmads == UnitFlag::keep) core.fixpipe(sums_to(c, UnitFlag::final), at(2));
    });
  };
  EXPECT_THAT(run(UnitFlag::final),
              only({"k.cpp:1: error: [deadlock] M of", "no fixpipe", "fix: give UnitFlag::final"}));
  EXPECT_THAT(run(UnitFlag::keep), only({"k.cpp:2: error: [deadlock] FIX of", "no mmad"}));
}

TEST_F(Deadlocks, ACoreThatSkipsTheBarrierIsNamed) {
  const Body skips = [](Core& core) {
    if (core.block() != 2) core.sync_all_cores(at(1));
  };
  EXPECT_THAT(launch(skips, {4}), only({"k.cpp:1: error: [deadlock]", "3 of the 4 cores",
                                        "cube core 2 has not", "fix: every core"}));
  EXPECT_THAT(launch(skips, {4, CoreMix::cube, 2}), only({"k.cpp:1: error", "4 blocks"}));
}

TEST_F(Deadlocks, AreNotCausedByBlocksThatEndAtOnce) {
  EXPECT_THAT(launch(
                  [](Core& core) {
                    if (core.block() < 6) return;
                    core.cross_set({CrossMode::vector_pair, MTE3});
                    core.cross_wait({});
                    if (core.block() == 7) core.set_flag({MTE2, MTE3});
                  },
                  {12, CoreMix::vector}),
              only({"[flag_left_set]", "vector core 7"}));
}

TEST_F(Deadlocks, LeaveTheDeviceFitForTheNextLaunch) {
  const Global x = tensor("x", fp32, {16, 16}, 1);
  const Global c = tensor("c", fp32, {2, 16, 16}, 5);
  const Grid grid{2, CoreMix::both};
  const std::vector<Body> endings{[](Core& core) {
                                    core.sync({S, S});
                                  },
                                  [](Core& core) { core.cross_wait({.id = 9}); },
                                  [](Core&) { throw std::runtime_error("no"); }, [](Core&) {}};
  for (const Body& ending : endings) {
    EXPECT_THAT(launch(
                    [&](Core& core) {
                      if (core.kind() == CoreKind::vector) return;
                      Ring<L1> ring(core, "ring", 2, fp32, {16, 16});
                      ring.push(x);
                      core.mmad(product(16, 16, 16, Start::zero, UnitFlag::final));
                      core.set_flag({M, FIX});
                      core.cross_set({CrossMode::cube_vector, MTE2, 13});
                      core.set_atomic(Atomic::add);
                      ending(core);
                    },
                    grid),
                ::testing::Not(clean()));
    EXPECT_THAT(launch(
                    [&](Core& core) {
                      core.sync_all_cores();
                      if (core.kind() == CoreKind::vector) return;
                      fill_operands(core);
                      core.mmad(product(16, 16, 16, Start::zero, UnitFlag::keep));
                      core.sync({M, FIX});
                      core.fixpipe(sums_to(c.matrix(core.block())));
                    },
                    grid),
                clean());
    EXPECT_THAT(values(c), Each(16));
  }
}

TEST_F(RingFaults, RefuseCallsOutOfOrder) {
  const Global x = tensor("x", fp16, {16, 16}, 1);
  const auto use = [&](const std::function<void(Ring<L1>&)>& calls) {
    return launch([&](Core& core) {
      Ring<L1> ring(core, "a", 2, fp16, {16, 16});
      calls(ring);
    });
  };
  const auto refused = [](const std::string& why) {
    return only({"k.cpp:1: error", "the ring 'a'", why});
  };
  EXPECT_THAT(use([](auto& ring) { ring.front(at(1)); }), refused("empty"));
  EXPECT_THAT(use([](auto& ring) { ring.pop(at(1)); }), refused("empty"));
  EXPECT_THAT(use([](auto& ring) { ring.publish(at(1)); }), refused("no acquire()"));
  EXPECT_THAT(use([](auto& ring) {
                ring.acquire();
                ring.acquire(at(1));
              }),
              refused("twice"));
  EXPECT_THAT(use([&](auto& ring) {
                for (int i = 0; i < 3; ++i) ring.push(x, at(1));
              }),
              refused("pop() one first"));
  EXPECT_THAT(use([&](auto& ring) { ring.push(x, at(1)); }),
              only({"k.cpp:1: error: [flag_left_set]"}));
}

TEST_F(RingFaults, CannotOrderATileThatIsUsedAfterItsPop) {
  const Global x = tensor("x", fp16, {16, 16}, 1);
  EXPECT_THAT(launch([&](Core& core) {
                Ring<L1> ring(core, "a_l1", 1, fp16, {16, 16});
                Tile<L0A> a(core, "a", fp16, {16, 16});
                ring.push(x);
                const TileView<L1> stale = ring.front();
                ring.pop();
                load(a, stale, at(1));
                ring.push(x, at(2));
                ring.pop();
              }),
              only({"k.cpp:2: error: [race] write after read", "k.cpp:1: note", "'a_l1'"}));
}

TEST_F(RingFaults, MayFollowEachOtherOnTheSameFlags) {
  const Global x = tensor("x", fp32, {2, 64}, 3);
  const Global y = tensor("y", fp32, {8, 64});
  for (const Index stages : {1, 2}) {
    EXPECT_THAT(
        launch(
            [&](Core& core) {
              for (Index row = 0; row < 8; row += 2) {
                Ring<UB> first(core, "first", stages, fp32, {1, 64});
                Ring<UB> second(core, "second", stages, fp32, {1, 64});
                for (Ring<UB>* ring : {&first, &second}) {
                  ring->push(x.block({0, 1}, {0, 64}));
                  store(y.block({ring == &first ? row : row + 1, 1}, {0, 64}), ring->front());
                  ring->pop();
                }
              }
            },
            {1, CoreMix::vector}),
        clean());
    EXPECT_THAT(values(y), Each(3));
  }
}

TEST_F(TileFaults, InScopeMustNotOverlap) {
  const auto place_at = [&](Index offset) {
    return launch(
        [&](Core& core) {
          { const Tile<L1> gone(core, "gone", fp16, {64, 64}); }
          const Tile<L1> a(core, "a", fp16, {16, 16}, at(1));
          const Tile<L0A> elsewhere(core, "elsewhere", fp16, {64, 64}, At{0});
          const Tile<L1> b(core, "b", fp16, {16, 16}, At{offset}, at(2));
        },
        {2});
  };
  EXPECT_THAT(place_at(512), clean());
  EXPECT_THAT(place_at(480),
              only({"k.cpp:2: error: [tile_overlap]", "'b' at L1 [0x1e0, 0x3e0) overlaps 'a'",
                    "(2 times)", "k.cpp:1: note: 'a' holds [0x0, 0x200)", "alias()"}));
}

TEST_F(TileFaults, AnAliasSharesBytesAndStillNeedsOrder) {
  const Global x = tensor("x", fp16, {16, 16}, 1);
  const auto reuse = [&](bool barrier, Index rows) {
    return launch([&](Core& core) {
      Tile<L1> a(core, "a", fp16, {16, 16});
      TileView<L1> b = a.alias("b", fp16, {rows, 16});
      load(a, x);
      if (barrier) core.barrier(MTE2);
      load(b, x);
    });
  };
  EXPECT_THAT(reuse(true, 16), clean());
  EXPECT_THAT(reuse(false, 16), only({"[race]", "of 'a'", "of 'b'"}));
  EXPECT_THAT([&] { reuse(true, 17); },
              ::testing::ThrowsMessage<RequestError>(says({"'b' needs 1024 B", "has 512 B"})));
}

}  // namespace
}  // namespace cubesim::testing
