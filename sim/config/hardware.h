#pragma once

// The parts that every chip is made of. Their sizes and rates are in its profile.

#include <array>
#include <cstdint>
#include <string_view>

#include "cubesim/sim/support/index.h"

namespace cubesim {

enum class CoreKind : std::uint8_t { cube, vector };
inline constexpr int kVectorCoresPerCube = 2;
inline constexpr int kCoresPerCluster = 1 + kVectorCoresPerCube;
inline constexpr int kMaxCubeCores = 1024;
inline constexpr int kMaxRanks = 64;

/// The memories. BT holds bias values and FB holds quant words.
enum class Space : std::uint8_t { GM, L1, L0A, L0B, L0C, UB, BT, FB };
inline constexpr int kSpaces = 8;
using enum Space;
inline constexpr std::array kBuffers{L1, L0A, L0B, L0C, UB, BT, FB};

/// S is the scalar unit, M the cube and V the vector unit.
enum class Pipe : std::uint8_t { S, MTE1, MTE2, MTE3, M, V, FIX };
inline constexpr int kPipes = 7;
inline constexpr std::array<Pipe, kPipes> kAllPipes{Pipe::S, Pipe::MTE1, Pipe::MTE2, Pipe::MTE3,
                                                    Pipe::M, Pipe::V,    Pipe::FIX};

/// An array indexed by an enumeration.
template <class Key, class Value, std::size_t Size>
struct Table : std::array<Value, Size> {
  constexpr Value& operator[](Key key) { return this->data()[static_cast<std::size_t>(key)]; }
  constexpr const Value& operator[](Key key) const {
    return this->data()[static_cast<std::size_t>(key)];
  }
};
template <class Value>
using PerSpace = Table<Space, Value, kSpaces>;
template <class Value>
using PerPipe = Table<Pipe, Value, kPipes>;

inline constexpr PerSpace<std::string_view> kSpaceNames{
    {"GM", "L1", "L0A", "L0B", "L0C", "UB", "BT", "FB"}};
inline constexpr PerSpace<Index> kAlignment{{1, 32, 512, 512, 1024, 32, 64, 128}};
/// As kernels write them.
inline constexpr PerPipe<std::string_view> kPipeNames{
    {"S", "MTE1", "MTE2", "MTE3", "M", "V", "FIX"}};
/// As reports and traces write them.
inline constexpr PerPipe<std::string_view> kUnitNames{
    {"scalar", "mte1", "mte2", "mte3", "cube", "vector", "fixpipe"}};

constexpr std::string_view name(Space space) { return kSpaceNames[space]; }
constexpr std::string_view name(Pipe pipe) { return kPipeNames[pipe]; }
constexpr std::string_view name(CoreKind kind) {
  return kind == CoreKind::cube ? "cube" : "vector";
}

constexpr CoreKind owner(Space buffer) { return buffer == UB ? CoreKind::vector : CoreKind::cube; }

constexpr bool has_pipe(CoreKind kind, Pipe pipe) {
  if (pipe == Pipe::S || pipe == Pipe::MTE2 || pipe == Pipe::MTE3) return true;
  return (pipe == Pipe::V) == (kind == CoreKind::vector);
}

/// The pipe that copies between two memories.
constexpr Pipe pipe_between(Space src, Space dst) {
  if (src == GM) return Pipe::MTE2;
  if (src == UB && dst == UB) return Pipe::V;
  if (src == L0C || dst == FB) return Pipe::FIX;
  return dst == GM || src == UB ? Pipe::MTE3 : Pipe::MTE1;
}

}  // namespace cubesim
