#include "cubesim/sim/check/taint.h"
#include "cubesim/sim/check/vector_taint.h"

#include <cstring>

namespace cubesim {
namespace {

using Word = std::uint64_t;
constexpr Word kAll = ~Word{0};

// A byte for each byte of the part of a memory that an instruction touches; 0 is defined.
class Image {
 public:
  Image(const Footprint& footprint, Space space, bool written)
      : footprint_(footprint), space_(space), written_(written) {
    const Range bounds = bounds_of(footprint, space, written);
    origin_ = bounds.begin & -Shadow::kWordBytes;
    thread_local std::array<Scratch, 2> scratch;
    data_ = scratch.at(written ? 1 : 0).get(round_up(bounds.end(), Shadow::kWordBytes) - origin_);
  }

  std::byte* data() const { return data_; }
  Address shifted(const Address& address) const { return address + -origin_; }
  void load(const Shadow& shadow) const {
    for_each([&](const Range& range) { shadow.expand(range, data_, origin_); });
  }
  void store(Shadow& shadow) const {
    for_each([&](const Range& range) { shadow.compress(range, data_, origin_); });
  }
  /// Marks what the instruction claims but may leave unspecified, such as a fractal's last rows.
  void clear() const {
    for_each([&](const Range& range) {
      range.for_each_run([&](Index begin, Index end) {
        std::memset(data_ + (begin - origin_), 0xFF, end - begin);
      });
    });
  }

 private:
  template <class Visit>
  void for_each(Visit visit) const {
    for (const Access& access : footprint_) {
      if (access.space == space_ && access.writes() == written_) visit(access.range);
    }
  }

  const Footprint& footprint_;
  Space space_;
  bool written_;
  Index origin_;
  std::byte* data_;
};

bool any_undefined(const Shadow& shadow, Index address, Index bytes) {
  return (~shadow.word(address) >> (address & 63) & kAll >> (64 - bytes)) != 0;
}

struct Carrier {
  // The instruction's own move() routes the image of its source.
  template <Move T>
  void operator()(T op) const {
    if constexpr (requires { op.src; }) {
      if constexpr (std::is_same_v<T, PaddedCopy>) {
        if (op.pad_value) op.pad_value = 0;
      } else if constexpr (std::is_same_v<T, Img2col>) {
        op.pad_value = 0;
      }
      const Image from(footprint, op.src.space, false);
      const Image to(footprint, op.dst.space, true);
      from.load(op.src.space == GM ? *gm : buffers[op.src.space]);
      to.clear();
      op.src = from.shifted(op.src);
      op.dst = to.shifted(op.dst);
      move(op, {chip, to.data(), from.data()});
      to.store(dst);
    }
  }

  // A sum is undefined when any of its row of A or its column of B is, up to k.
  void operator()(const Mmad& op) const {
    const Index k_bytes = op.k * size_of(op.dtype);
    const auto line_undefined = [&](const Shadow& shadow, auto address_of) {
      for (const Span bytes : Cuts(k_bytes, kBlockBytes)) {
        if (any_undefined(shadow, address_of(bytes.begin / kBlockBytes), bytes.size)) return true;
      }
      return false;
    };
    const auto all_defined = [&](Space space) {
      return std::ranges::all_of(footprint, [&](const Access& access) {
        return access.space != space || buffers[space].defined(access.range);
      });
    };
    std::vector<bool> row_defined(op.row_fractals() * kFractalRows);
    const bool a_defined = all_defined(L0A);
    for (Index row = 0; row < op.m; ++row) {
      row_defined[row] = a_defined || !line_undefined(buffers[L0A], [&](Index block) {
                           return op.a.offset + op.a_offset(chip, row, block);
                         });
    }
    const bool b_defined = all_defined(L0B) && all_defined(BT);
    for (Index group = 0; group < op.col_fractals(); ++group) {
      Word columns = kAll;
      for (Index j = 0; j < kFractalRows && !b_defined; ++j) {
        const Index col = group * kFractalRows + j;
        if ((op.start == Start::bias && any_undefined(buffers[BT], op.bias.offset + 4 * col, 4)) ||
            line_undefined(buffers[L0B],
                           [&](Index block) { return op.b.offset + op.b_offset(col, block); })) {
          columns &= ~(Word{0xF} << 4 * j);
        }
      }
      set_sums(op, group, row_defined, columns);
    }
  }

  void set_sums(const Mmad& op, Index group, const std::vector<bool>& row_defined,
                Word columns) const {
    const bool keeps = op.start == Start::keep;
    const auto rows = std::ssize(row_defined);
    for (Index row = 0, end = 0; row < rows; row = end) {
      end = std::find(row_defined.begin() + row, row_defined.end(), !row_defined[row]) -
            row_defined.begin();
      const Range sums =
          Range::contiguous(op.c.offset + op.c_offset(row, group), (end - row) * kSumRowBytes);
      if (row_defined[row] && columns != kAll) {
        for (Index at = sums.begin; at < sums.end(); at += kSumRowBytes) {
          dst.set_word(at, keeps ? dst.word(at) & columns : columns);
        }
      } else if (!row_defined[row] || !keeps) {
        dst.set(sums, row_defined[row]);
      }
    }
  }

  void operator()(Fixpipe op) const {
    const Image to(footprint, op.dst.space, true);
    op.dst = to.shifted(op.dst);
    const Index size = size_of(op.to);
    std::vector<std::byte> converted(op.groups() * op.rows * kFractalRows * size);
    for (Index matrix = 0; matrix < op.matrices; ++matrix) {
      std::ranges::fill(converted, std::byte{0});
      for (Index group = 0; group < op.groups(); ++group) {
        Word scales = kAll;
        for (Index j = 0; op.quant == Quant::vector &&
                          j < std::min(kFractalRows, op.cols - group * kFractalRows);
             ++j) {
          if (any_undefined(buffers[FB], op.quant_words.offset + 8 * (group * kFractalRows + j),
                            8)) {
            scales &= ~(Word{0xF} << 4 * j);
          }
        }
        for (Index row = 0; row < op.rows; ++row) {
          const Word undefined =
              ~(buffers[L0C].word(op.src_offset(chip, matrix, row, group)) & scales);
          for (Index j = 0; j < kFractalRows && undefined != 0; ++j) {
            if ((undefined >> 4 * j & 0xF) == 0) continue;
            std::memset(&converted[((group * op.rows + row) * kFractalRows + j) * size], 0xFF,
                        size);
          }
        }
      }
      arrange(op, chip, matrix, to.data(), converted.data());
    }
    to.store(dst);
  }

  template <Masked T>
  void operator()(const T& op) const {
    carry_undefined(op, chip, dst);
  }

  // The rest write nothing.
  template <class T>
  requires(!Move<T> && !Masked<T>) void operator()(const T& /*op*/) const {}

  const Footprint& footprint;
  const Chip& chip;
  const PerSpace<Shadow>& buffers;
  const Shadow* gm;
  Shadow& dst;
};

}  // namespace

void carry_undefined(const Op& op, const Footprint& footprint, const Chip& chip,
                     const PerSpace<Shadow>& buffers, const Shadow* gm, Shadow& dst) {
  std::visit(Carrier{footprint, chip, buffers, gm, dst}, op);
}

}  // namespace cubesim
