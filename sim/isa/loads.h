#pragma once

// Loads of whole fractals into L0A and L0B. Indices, strides and gaps count fractals.

#include "cubesim/sim/isa/operand.h"

namespace cubesim {

class Inspector;
struct Ends;

/// Load2D (A2/A3): fractal `start + r * src_stride` goes to fractal `r * (1 + dst_gap)`.
struct Load2d {
  static constexpr std::string_view kName = "load_2d";
  static constexpr Index kMaxRepeats = 255;
  Address dst{};
  Address src{};  // L1 or GM
  DType dtype = DType::fp16;
  Index repeats = 0;
  Index src_stride = 1;
  Index dst_gap = 0;
  Index start = 0;
  bool transpose = false;  // each fractal by itself; 16-bit types only
};

/// Load2D V2 (950): a window of a zN matrix, or its transpose, as zN. m and k are the source's
/// axes, in fractals; each stride lies between neighbours along k.
struct Load2dV2 {
  static constexpr std::string_view kName = "load_2d_v2";
  static constexpr Index kMaxSteps = 255;
  Address dst{};
  Address src{};
  DType dtype = DType::fp16;
  Index m_steps = 0;
  Index k_steps = 0;
  Index src_stride = 0;
  Index dst_stride = 0;
  Index m_start = 0;
  Index k_start = 0;
  bool transpose = false;
};

/// LoadDataWithTranspose: each repeat transposes a square of one fractal (16-bit) or two. `start`
/// and `src_stride` count squares on A2/A3, and fractals on the 950.
struct LoadTransposed {
  static constexpr std::string_view kName = "load_transposed";
  Address dst{};
  Address src{};
  DType dtype = DType::fp16;
  Index repeats = 0;
  Index src_stride = 1;
  Index dst_gap = 0;          // after a repeat's first fractal
  Index dst_fractal_gap = 0;  // between the fractals of a square
  Index src_fractal_gap = 0;  // 950 only
  Index start = 0;
};

/// Load3D: a window of the img2col matrix of one image [C1][H][W][C0]. With the default filter it
/// is a plain load of a zN matrix of `width` rows. To L0B the window's rows are mmad's k.
struct Img2col {
  static constexpr std::string_view kName = "load_3d";
  /// The filter along one axis of the image.
  struct Filter {
    std::int32_t size = 1;
    std::int32_t stride = 1;
    std::int32_t dilation = 1;
    std::int32_t pad_before = 0;
    std::int32_t pad_after = 0;

    /// The positions that it takes in `input` pixels.
    Index outputs(Index input) const {
      const Index room = input + pad_before + pad_after - Index{dilation} * (size - 1);
      return room < 1 ? 0 : (room - 1) / stride + 1;
    }
    bool operator==(const Filter&) const = default;
  };
  Address dst{};
  Address src{};
  DType dtype = DType::fp16;
  bool transpose = false;  // to L0A
  std::uint32_t pad_value = 0;
  Index height = 1;
  Index width = 0;
  Index channels = 0;
  Index m_extent = 0;
  Index k_extent = 0;
  Index m_start = 0;
  Index k_start = 0;
  Index dst_stride = 0;  // between neighbours along k, where L0A is zN
  Filter down{};
  Filter across{};
};

void inspect(const Load2d& op, Inspector& rules);
void inspect(const Load2dV2& op, Inspector& rules);
void inspect(const LoadTransposed& op, Inspector& rules);
void inspect(const Img2col& op, Inspector& rules);

void move(const Load2d& op, const Ends& ends);
void move(const Load2dV2& op, const Ends& ends);
void move(const LoadTransposed& op, const Ends& ends);
void move(const Img2col& op, const Ends& ends);

}  // namespace cubesim
