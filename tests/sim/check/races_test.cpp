// What orders two accesses and what does not, and how a race is told.

#include "support/check_bench.h"

namespace cubesim::testing {
namespace {

using enum Pipe;
using enum DType;
using ::testing::Each;
using ::testing::UnorderedElementsAre;

constexpr Grid kVectorCore{1, CoreMix::vector};
constexpr Grid kCluster{1, CoreMix::both};

class Races : public CheckBench {
 protected:
  // Vector cores pass a line of 64 fp32 through UB, each pipe at a line of its own.
  static void read_line(Core& core, Address from) { core.copy({{UB}, from, 8}, at(20)); }
  static void write_line(Core& core, Address to) { core.copy({to, {UB}, 8}, at(10)); }
  static void copy_line(Core& core, Address to, Address from) {
    read_line(core, from);
    core.sync({MTE2, MTE3});
    write_line(core, to);
  }
  // Leaves a fractal of sums, each 16, ready for the fixpipe.
  static void make_sums(Core& core) {
    fill_operands(core);
    core.mmad(product());
    core.sync({M, FIX});
  }
};

TEST_F(Races, TheOnlyWaitSitsInALoopThatRunsZeroTimes) {
  const Global x = tensor("x", fp16, {16, 16}, 3);
  const Global y = tensor("y", fp32, {16, 16});
  const auto kernel = [&](int rounds) {
    return [&, rounds](Core& core) {
      Tile<L0A> a(core, "a", fp16, {16, 16});
      Tile<L0B> b(core, "b", fp16, {16, 16});
      core.load_2d({.dst = a.address, .src = x.address(), .repeats = 1}, at(1));
      core.load_2d({.dst = b.address, .src = x.address(), .repeats = 1}, at(2));
      for (int i = 0; i < rounds; ++i) core.sync({MTE2, M});
      core.mmad({{L0C}, a.address, b.address, fp16, 16, 16, 16}, at(4));
      core.sync({M, FIX});
      core.fixpipe(sums_to(y));
    };
  };
  EXPECT_THAT(
      launch(kernel(0)),
      UnorderedElementsAre(
          says({"k.cpp:4: error: [race] read after write: mmad on M of cube core 0",
                "reads L0A [0x0, 0x200) of 'a'", "k.cpp:1: note: load_2d on MTE2 of cube core 0",
                "512 B", "fix: set a flag MTE2->M after line 1, and wait for it before line 4"}),
          says({"k.cpp:4: error", "k.cpp:2: note", "L0B [0x0, 0x200) of 'b'"})));
  EXPECT_THAT(launch(kernel(1)), clean());
  EXPECT_THAT(values(y), Each(16 * 3 * 3));
}

TEST_F(Races, AWriteAfterAReadNeedsAFlagBack) {
  const Global x = tensor("x", fp32, {64}, 1);
  const Global y = tensor("y", fp32, {64});
  EXPECT_THAT(launch(
                  [&](Core& core) {
                    copy_line(core, y.address(), x.address());
                    core.copy({{UB, 0x20}, x.address(), 1}, at(30));
                    core.barrier(MTE2);
                  },
                  kVectorCore),
              UnorderedElementsAre(says({"k.cpp:30: error: [race] write after read", "k.cpp:10",
                                         "UB [0x20, 0x40)", "flag MTE3->MTE2"}),
                                   says({"write after write", "k.cpp:20"})));
}

TEST_F(Races, CopiesOfOnePipeToTheSameBytesNeedABarrier) {
  const Global x = tensor("x", fp32, {16, 16}, 1);
  using Write = std::function<void(Core&, Where)>;
  const std::vector<std::pair<Pipe, Write>> writes{
      {MTE2,
       [&](Core& core, Where where) {
         core.copy({{L1}, x.address(), 1}, where);
       }},
      {MTE3,
       [&](Core& core, Where where) {
         core.copy({x.address(), {L1}, 1}, where);
       }},
      {MTE1,
       [&](Core& core, Where where) {
         core.load_2d({{L0A}, {L1}, fp16, 1}, where);
       }},
      {FIX, [&](Core& core, Where where) { core.fixpipe(sums_to(x), where); }}};
  for (const auto& write : writes) {
    const Pipe pipe = write.first;
    const auto twice = [&](const Body& between) {
      return launch([&](Core& core) {
        core.fill({.dst = {L1}, .units = 16});
        make_sums(core);
        core.barrier_all();
        write.second(core, at(1));
        between(core);
        write.second(core, at(2));
      });
    };
    const auto race = only({"k.cpp:2: error: [race] write after write", "k.cpp:1: note",
                            fmt::format("fix: put barrier(Pipe::{})", name(pipe))});
    const Pipe other = pipe == FIX ? MTE1 : FIX;
    EXPECT_THAT(twice([](Core&) {}), race);
    EXPECT_THAT(twice([&](Core& core) { core.barrier(other); }), race);
    EXPECT_THAT(twice([&](Core& core) { core.sync({pipe, other}); }), race);
    EXPECT_THAT(twice([&](Core& core) { core.set_hf32(Hf32::off); }), race);
    EXPECT_THAT(twice([&](Core& core) { core.barrier(pipe); }), clean());
    EXPECT_THAT(twice([&](Core& core) { core.barrier_all(); }), clean());
    EXPECT_THAT(twice([&](Core& core) { core.sync({pipe, S}); }), clean());
    EXPECT_THAT(twice([&](Core& core) {
                  core.sync({pipe, other});
                  core.sync({other, pipe});
                }),
                clean());
  }
}

TEST_F(Races, MmadsOnOneTileStayInOrderFromTenFractals) {
  const auto accumulate = [&](Index m, Index n, bool barrier) {
    return launch([&](Core& core) {
      fill_operands(core);
      core.mmad(product(m, n), at(1));
      if (barrier) core.barrier(M);
      core.mmad(product(m, n, 16, Start::keep), at(2));
    });
  };
  EXPECT_THAT(accumulate(48, 48, false),
              only({"k.cpp:2: error", "k.cpp:1: note", "L0C [0x0, 0x2400)", "barrier(Pipe::M)"}));
  EXPECT_THAT(accumulate(48, 48, true), clean());
  EXPECT_THAT(accumulate(32, 80, false), clean());
}

TEST_F(Races, AnMmadOnTheLastSumsOfALongOneCatchesUpWithIt) {
  EXPECT_THAT(launch([&](Core& core) {
                fill_operands(core);
                core.mmad(product(16, 160), at(1));
                Mmad tail = product(16, 16, 16, Start::keep);
                tail.c.offset = 9 * kSumFractalBytes;
                core.mmad(tail, at(2));
              }),
              only({"k.cpp:2: error", "k.cpp:1: note", "barrier(Pipe::M)"}));
}

TEST_F(Races, AWaitMayBeIssuedBeforeItsSet) {
  const Global x = tensor("x", fp32, {64}, 7);
  const Global y = tensor("y", fp32, {64});
  EXPECT_THAT(launch(
                  [&](Core& core) {
                    core.wait_flag({MTE2, MTE3});
                    write_line(core, y.address());
                    read_line(core, x.address());
                    core.set_flag({MTE2, MTE3});
                  },
                  kVectorCore),
              clean());
  EXPECT_THAT(values(y), Each(7));
}

TEST_F(Races, AWaitOfTheScalarUnitOrdersOnlyWhatIsIssuedAfterIt) {
  const Global x = tensor("x", fp32, {64}, 7);
  const Global y = tensor("y", fp32, {64});
  const auto kernel = [&](bool waits_first) {
    return [&, waits_first](Core& core) {
      core.wait_flag({S, MTE3, 1});
      read_line(core, x.address());
      if (waits_first) core.sync({MTE2, S});
      write_line(core, y.address());
      core.set_flag({S, MTE3, 1});
      if (!waits_first) core.sync({MTE2, S});
    };
  };
  EXPECT_THAT(launch(kernel(false), kVectorCore), only({"[race]", "k.cpp:10", "k.cpp:20"}));
  EXPECT_THAT(launch(kernel(true), kVectorCore), clean());
  EXPECT_THAT(values(y), Each(7));
}

TEST_F(Races, TheUnitFlagOrdersMmadAndFixpipeOnlyIfBothUseIt) {
  const Global c = tensor("c", fp32, {32, 160});
  const auto two_tiles = [&](UnitFlag on_mmad, UnitFlag on_fixpipe, Index tiles) {
    return launch([&](Core& core) {
      fill_operands(core);
      const UnitFlag early = on_mmad == UnitFlag::off ? on_mmad : UnitFlag::keep;
      for (Index i = 0; i < tiles; ++i) {
        core.mmad(product(16, 160, 16, Start::zero, early), at(1));
        core.mmad(product(16, 160, 16, Start::keep, on_mmad), at(1));
        core.fixpipe(sums_to(c.block({16 * i, 16}, {0, 160}), on_fixpipe), at(2));
      }
    });
  };
  EXPECT_THAT(two_tiles(UnitFlag::off, UnitFlag::off, 1), only({"[race]", "flag M->FIX"}));
  EXPECT_THAT(two_tiles(UnitFlag::final, UnitFlag::off, 1),
              UnorderedElementsAre(says({"[race]", "k.cpp:1", "k.cpp:2", "unit flag on both"}),
                                   says({"[unit_flag_left_set]"})));
  EXPECT_THAT(two_tiles(UnitFlag::final, UnitFlag::final, 2), clean());
  EXPECT_THAT(values(c), Each(32));
}

TEST_F(Races, TheUnitFlagOfAnotherTileOrdersNothing) {
  const Global c = tensor("c", fp32, {16, 32});
  EXPECT_THAT(launch([&](Core& core) {
                fill_operands(core);
                Mmad fills = product(16, 16, 16, Start::zero, UnitFlag::final);
                Fixpipe drains = sums_to(c.block({0, 16}), UnitFlag::final);
                core.mmad(fills);
                core.barrier(M);
                core.mmad(product(), at(1));
                fills.c.offset = kSumFractalBytes;
                core.mmad(fills);
                core.fixpipe(drains, at(2));
                drains.src = fills.c;
                drains.dst = c.address(0, 16);
                core.fixpipe(drains);
              }),
              only({"k.cpp:2: error: [race]", "k.cpp:1: note"}));
}

TEST_F(Races, WithTheUnitFlagAResultMayReplaceItsOperand) {
  const Global x = tensor("x", fp16, {16, 16}, 2);
  EXPECT_THAT(launch([&](Core& core) {
                core.load_2d({.dst = {L0A}, .src = x.address(), .repeats = 1});
                core.load_2d({.dst = {L0B}, .src = x.address(), .repeats = 1});
                core.sync({MTE2, M});
                core.mmad(product(16, 16, 16, Start::zero, UnitFlag::final));
                core.fixpipe(sums_to(x, UnitFlag::final));
              }),
              clean());
  EXPECT_THAT(values(x), Each(16 * 2 * 2));
}

TEST_F(Races, AtomicsRaceWithEverythingButAtomics) {
  const Global c = tensor("c", fp32, {16, 16}, 5);
  const auto add_twice = [&](const Body& on_last_core) {
    return launch(
        [&](Core& core) {
          make_sums(core);
          if (core.block() == 2) return on_last_core(core);
          core.set_atomic(Atomic::add);
          core.fixpipe(sums_to(c), at(1));
          core.fixpipe(sums_to(c), at(1));
          core.set_atomic(Atomic::none);
        },
        {3});
  };
  EXPECT_THAT(add_twice([](Core&) {}), clean());
  EXPECT_THAT(values(c), Each(5 + 4 * 16));
  EXPECT_THAT(add_twice([&](Core& core) { core.fixpipe(sums_to(c), at(2)); }),
              only({"[race]", "atomically updates", "k.cpp:1", "k.cpp:2", "cube core 2"}));
  EXPECT_THAT(add_twice([&](Core& core) {
                core.copy({{L1}, c.address(), 1}, at(2));
              }),
              only({"k.cpp:2: error: [race] read after write", "GM bytes [0, 32) of 'c'"}));
}

TEST_F(Races, InterleavedTilesRaceOnlyIfTheyShareAByte) {
  const Global x = tensor("x", u8, {8, 32}, 1);
  const Global y = tensor("y", u8, {8, 21});
  const auto columns = [&](Span second, Index rows) {
    return launch(
        [&](Core& core) {
          const bool first = core.block() == 0;
          const Span cols = first ? Span{0, 10} : second;
          const Global part = y.block(first ? Span{0, 8} : Span{8 - rows, rows}, cols);
          Tile<UB> tile(core, "tile", u8, {8, 32});
          load(tile, x.block({0, part.shape().rows}, {0, cols.size}));
          core.sync({MTE2, MTE3});
          store(part, tile, at(first ? 1 : 2));
        },
        {2, CoreMix::vector});
  };
  EXPECT_THAT(columns({10, 11}, 8), clean());
  EXPECT_THAT(values(y), Each(1));
  EXPECT_THAT(columns({9, 12}, 1), only({"k.cpp:1", "k.cpp:2", "vector core 0", "vector core 1",
                                         "GM bytes [156, 157) of 'y'", "share 1 B"}));
}

TEST_F(Races, APairOfLinesIsToldOnceWithACount) {
  const Global c = tensor("c", fp32, {16, 20 * 7});
  // A fixpipe of 20 columns reads two ranges of L0C, and still counts once.
  EXPECT_THAT(launch([&](Core& core) {
                fill_operands(core);
                for (Index i = 0; i < 7; ++i) {
                  Mmad fills = product(16, 32);
                  Fixpipe drains = sums_to(c.block({20 * i, 20}));
                  fills.c = drains.src = {L0C, 2 * i * kSumFractalBytes};
                  core.mmad(fills, at(1));
                  core.fixpipe(drains, at(2));
                }
              }),
              only({"k.cpp:2: error", "k.cpp:1: note", "(7 times)"}));
}

TEST_F(Races, AVectorCoreReadsAWorkspaceBeforeTheCubeCoreHasWrittenIt) {
  for (const char* chip : {"910b2", "950"}) {
    use_chip(chip);
    const Global ones = tensor("ones", fp16, {32, 32}, 1);
    const Global w = tensor("w", fp32, {16, 16}, 0);
    const Global y = tensor("y", fp32, {16, 16});
    const auto kernel = [&](bool signals, int delay) {
      return [&, signals, delay](Core& core) {
        if (core.kind() == CoreKind::cube) {
          Tile<L1> source(core, "source", fp16, {32, 32});
          Tile<L0A> a(core, "a", fp16, {16, 32});
          Tile<L0B> b(core, "b", fp16, {32, 16});
          load(source, ones);
          core.sync({MTE2, MTE1});
          load(a, source.view({0, 16}, {0, 32}));
          load(b, source.view({0, 32}, {0, 16}));
          core.sync({MTE1, M});
          core.mmad(product(16, 16, 32));
          core.sync({M, FIX});
          core.fixpipe(sums_to(w), at(1));
          if (signals) core.cross_set({CrossMode::cube_vector, FIX});
          return;
        }
        if (signals) core.cross_wait({MTE2});
        if (core.sub_block() == 1) return;
        for (int i = 0; i < delay; ++i) core.barrier_all();
        core.copy({{UB}, w.address(), 32}, at(2));
        core.sync({MTE2, MTE3});
        core.copy({y.address(), {UB}, 32});
      };
    };
    for (const int delay : {0, 5000}) {
      EXPECT_THAT(launch(kernel(false, delay), kCluster),
                  only({"k.cpp:2: error: [race] read after write: copy on MTE2 of vector core 0",
                        "k.cpp:1: note: fixpipe on FIX of cube core 0", "[0, 1024) of 'w'",
                        "1024 B", "cross_set a flag on FIX after line 1"}));
    }
    EXPECT_THAT(launch(kernel(true, 0), kCluster), clean());
    EXPECT_THAT(values(y), Each(32));
  }
}

TEST_F(Races, ACrossCoreFlagOrdersThePipeThatItNamesOnTheCoresOfItsMode) {
  const Global x = tensor("x", fp32, {64}, 4);
  const Global w = tensor("w", fp32, {64}, 0);
  // Vector core 0 writes, and vector core `reader` reads.
  const auto pass_on = [&](CrossMode mode, Pipe pipe, Index reader) {
    return launch(
        [&](Core& core) {
          if (core.kind() == CoreKind::cube) return;
          const Index index = kVectorCoresPerCube * core.block() + core.sub_block();
          if (index == 0) copy_line(core, w.address(), x.address());
          core.cross_set({mode, pipe});
          core.cross_wait({});
          if (index == reader) read_line(core, w.address());
        },
        {2, CoreMix::both});
  };
  const auto race = only({"k.cpp:20: error: [race]", "k.cpp:10: note"});
  EXPECT_THAT(pass_on(CrossMode::vector_pair, MTE3, 1), clean());
  EXPECT_THAT(pass_on(CrossMode::vector_pair, MTE3, 2), race);
  EXPECT_THAT(pass_on(CrossMode::all_cores, MTE3, 2), clean());
  EXPECT_THAT(pass_on(CrossMode::all_cores, MTE2, 2), race);
}

TEST_F(Races, OnThe950ACrossWaitHoldsOnlyItsPipe) {
  for (const std::string chip : {"910b2", "950"}) {
    use_chip(chip);
    const Global x = tensor("x", fp32, {64}, 4);
    const Global w = tensor("w", fp32, {64}, 0);
    const Messages messages = launch(
        [&](Core& core) {
          if (core.kind() == CoreKind::vector) {
            if (core.sub_block() == 1) copy_line(core, w.address(), x.address());
            return core.cross_set({CrossMode::cube_vector, MTE3});
          }
          core.cross_wait({FIX});
          core.copy({{L1}, w.address(), 8});
        },
        kCluster);
    EXPECT_THAT(messages, chip == "950" ? only({"[race]", "vector core 1"}) : clean());
  }
}

TEST_F(Races, SyncAllCoresOrdersEveryCoreOfEachMix) {
  for (const CoreMix mix : {CoreMix::cube, CoreMix::vector, CoreMix::both}) {
    use_chip("910b2");
    const Index per_block = mix == CoreMix::both ? 3 : 1;
    const Index cores = 3 * per_block;
    const Global x = tensor("x", fp32, {8}, 9);
    const Global w = tensor("w", fp32, {cores, 8}, 0);
    const Global y = tensor("y", fp32, {cores, cores * 8});
    const auto gather = [&](bool syncs) {
      return launch(
          [&](Core& core) {
            const bool cube = core.kind() == CoreKind::cube;
            const Index row = per_block * core.block() + (cube ? per_block - 1 : core.sub_block());
            const auto pass = [&](Address to, Address from, Index blocks) {
              const Address local{cube ? L1 : UB, blocks == 1 ? 0 : 32};
              core.copy({local, from, blocks}, at(1));
              core.sync({MTE2, MTE3});
              core.copy({to, local, blocks}, at(2));
              syncs ? core.sync_all_cores() : core.barrier_all();
            };
            pass(w.address(row), x.address(), 1);
            pass(y.address(row), w.address(), cores);
          },
          {3, mix});
    };
    EXPECT_THAT(gather(true), clean());
    EXPECT_THAT(values(y), Each(9));
    EXPECT_THAT(gather(false), only({"[race]", "of 'w'"}));
  }
}

TEST_F(Races, QueuedBlocksAreUnorderedEvenOnOneCore) {
  const Global x = tensor("x", fp32, {64}, 2);
  const Global y = tensor("y", fp32, {3, 64});
  const auto blocks = [&](Index rows) {
    return launch(
        [&](Core& core) {
          copy_line(core, y.address(core.block() % rows), x.address());
          core.barrier_all();
        },
        {3, CoreMix::vector, 1});
  };
  EXPECT_THAT(blocks(3), clean());
  EXPECT_THAT(values(y), Each(2));
  EXPECT_THAT(blocks(2), only({"[race]", "(block 0)", "(block 2)", "cannot be ordered"}));
}

}  // namespace
}  // namespace cubesim::testing
