// The reference for matmul: the product in doubles, by the host's BLAS, with a bound on the error
// that fp32 sums can add. Each output must lie where the fixpipe's steps take the ends of that
// interval. Integer sums have no error, and so must match exactly.

#include <cmath>
#include <numeric>

#include "cubesim/kernels/gelu.h"
#include "cubesim/kernels/matmul/job.h"

namespace cubesim::matmul {
namespace {

constexpr Index kBlockRows = 1024;
constexpr Index kBlockCols = 1024;
constexpr Index kChunk = 512;  // of k

// The GELU's slope is below 1.13 everywhere, and fp32 adds a few ulps of x to it.
void bound_gelu(double& low, double& high) {
  const double x = (low + high) / 2;
  const double y = exact_gelu(x);
  const double error = std::isfinite(x) ? 1.13 * (high - x) + kGeluError * std::abs(x) : 0;
  low = y - error;
  high = y + error;
}

class Reference {
 public:
  Reference(const Job& job, const Chip& chip, Verifier& verifier)
      : job_(job), chip_(chip), verifier_(verifier) {}

  void check_block(Index matrix, Span rows, Span cols) {
    multiply(matrix, rows, cols);
    const std::vector<QuantWord> words = quant_words(cols);
    std::vector<double> low(cols.size);
    std::vector<double> high(cols.size);
    for (Index i = 0; i < rows.size; ++i) {
      bound_sums(i, cols.size, low.data(), high.data());
      for (Index j = 0; j < cols.size && (job_.relu || !words.empty()); ++j) {
        const QuantWord* word = words.empty() ? nullptr : &words[j];
        std::tie(low[j], high[j]) = std::minmax({convert(low[j], word), convert(high[j], word)});
      }
      for (Index j = 0; j < cols.size && job_.to_vectors; ++j) bound_gelu(low[j], high[j]);
      verifier_.expect_between(job_.c, {matrix * job_.m + job_.c.rows().begin + rows.begin + i, 1},
                               {job_.c.cols().begin + cols.begin, cols.size}, low.data(),
                               high.data());
    }
  }

  // Each rank rounds its product to C's dtype, and these are then added up.
  void check_summed_block(Index ranks, Span rows, Span cols) {
    const DType dtype = job_.c.dtype();
    const Overflow overflow = initial_modes(chip_).overflow;
    const Index count = rows.size * cols.size;
    std::vector<double> low(count), high(count), sizes(count), least(cols.size), most(cols.size);
    for (Index rank = 0; rank < ranks; ++rank) {
      multiply(rank, rows, cols);
      for (Index i = 0, at = 0; i < rows.size; ++i) {
        bound_sums(i, cols.size, least.data(), most.data());
        for (Index j = 0; j < cols.size; ++j, ++at) {
          low[at] += is_float(dtype) ? round_to(dtype, least[j], overflow) : least[j];
          high[at] += is_float(dtype) ? round_to(dtype, most[j], overflow) : most[j];
          sizes[at] += 1.01 * std::max(std::abs(least[j]), std::abs(most[j]));
        }
      }
    }
    for (Index at = 0; at < count; ++at)
      std::tie(low[at], high[at]) = bound_rank_sum(dtype, low[at], high[at], sizes[at], ranks);
    for (Index rank = 0; rank < ranks; ++rank)
      verifier_.expect_between(job_.c, {rank * job_.m + rows.begin, rows.size}, cols, low.data(),
                               high.data());
  }

 private:
  void read_operand(const Global& operand, Span rows, Span cols,
                    std::vector<double>& values) const {
    values.resize(rows.size * cols.size);
    verifier_[operand].read_values(rows, cols, values.data());
    if (job_.hf32) {
      // Adding a large power of two and taking it away again rounds off the low bits.
      const double lift = std::ldexp(1, static_cast<int>(52 - chip_.cube.hf32_mantissa_bits));
      for (double& value : values) {
        const double magnet =
            std::copysign(std::ldexp(lift, std::max(std::ilogb(value), -126)), value);
        if (std::isfinite(value)) value = value + magnet - magnet;
      }
    }
    if (!chip_.ieee_overflow) {
      const double largest = round_to(operand.dtype(), INFINITY, Overflow::saturate);
      for (double& value : values)
        value = std::isnan(value) ? 0 : std::isinf(value) ? std::copysign(largest, value) : value;
    }
  }

  void multiply(Index matrix, Span rows, Span cols) {
    sums_.assign(rows.size * cols.size, 0);
    for (Index i = 0; job_.bias && i < rows.size; ++i)
      verifier_[*job_.bias].read_values({0, 1}, cols, &sums_[i * cols.size]);
    peaks_.assign(sums_.size(), 0);
    row_norms_.assign(rows.size, 0);
    col_norms_.assign(cols.size, 0);
    note_peaks();
    for (const Span ks : Cuts(job_.k, kChunk)) {
      read_operand(job_.a, {matrix * job_.m + rows.begin, rows.size}, ks, a_);
      read_operand(job_.b, {(job_.shares_b ? 0 : matrix * job_.k) + ks.begin, ks.size}, cols, b_);
      host_gemm(sums_.data(), a_.data(), b_.data(), rows.size, cols.size, ks.size);
      if (!is_float(job_.a.dtype())) continue;
      note_norms(ks.size);
      note_peaks();
    }
  }

  void note_peaks() {
    for (std::size_t i = 0; i < sums_.size(); ++i)
      peaks_[i] = std::max(peaks_[i], static_cast<float>(std::abs(sums_[i])));
  }

  void note_norms(Index depth) {
    for (std::size_t i = 0; i < row_norms_.size(); ++i) {
      const double* row = &a_[i * depth];
      row_norms_[i] =
          std::max(row_norms_[i], std::sqrt(std::transform_reduce(row, row + depth, row, 0.0)));
    }
    std::vector<double> squares(col_norms_.size());
    for (const double* b = b_.data(); b < b_.data() + b_.size(); b += squares.size()) {
      for (std::size_t j = 0; j < squares.size(); ++j) squares[j] += b[j] * b[j];
    }
    for (std::size_t j = 0; j < squares.size(); ++j)
      col_norms_[j] = std::max(col_norms_[j], std::sqrt(squares[j]));
  }

  // By Cauchy-Schwarz, no chunk's products add up to more than `chunk`. So no running sum, wherever
  // along k it starts, passes `running`; and each addition errs by half an ulp of its result.
  void bound_sums(Index row, Index cols, double* low, double* high) const {
    const bool exact = !is_float(job_.a.dtype());
    const auto chunks = static_cast<double>(ceil_div(job_.k, kChunk));
    const auto additions = static_cast<double>(2 * ceil_div(job_.k, 16) + job_.split_k);
    for (Index j = 0; j < cols; ++j) {
      const double sum = sums_[row * cols + j];
      const double chunk = row_norms_[row] * col_norms_[j];
      const double running =
          3 * static_cast<double>(peaks_[row * cols + j]) + std::min(chunks, 4.0) * chunk;
      const double error = 0x1p-24 * (16 * chunks * chunk + additions * running) +
                           0x1p-149 * static_cast<double>(job_.k);
      low[j] = exact                ? std::clamp<double>(sum, INT32_MIN, INT32_MAX)
               : std::isfinite(sum) ? sum - error
                                    : sum;
      high[j] = exact || !std::isfinite(sum) ? low[j] : sum + error;
    }
  }

  std::vector<QuantWord> quant_words(Span cols) const {
    std::vector<std::uint64_t> bits(job_.scale || job_.scales ? cols.size : 0,
                                    job_.scale ? job_.scale->pack() : 0);
    if (job_.scales) verifier_[*job_.scales].read({0, 1}, cols, bits.data());
    std::vector<QuantWord> words(bits.size());
    std::ranges::transform(bits, words.begin(), QuantWord::unpack);
    return words;
  }

  double convert(double sum, const QuantWord* word) const {
    if (word != nullptr && word->pre_shift > 0 && chip_.fixpipe.pre_shift &&
        !is_float(job_.a.dtype())) {
      sum = std::clamp(std::floor(std::ldexp(sum, -word->pre_shift)), -32768.0, 32767.0);
    }
    if (job_.relu && sum < 0) sum = 0;
    if (word == nullptr) return sum;
    const float scaled = static_cast<float>(sum) * word->scale;
    if (is_float(job_.c.dtype())) return scaled;
    const double level =
        (std::isnan(scaled) ? 0 : std::nearbyint(std::clamp(scaled, -256.0F, 255.0F))) +
        static_cast<float>(word->offset);
    const auto byte = static_cast<int>(word->is_signed ? std::clamp(level, -128.0, 127.0)
                                                       : std::clamp(level, 0.0, 255.0));
    return job_.c.dtype() == DType::int8 ? static_cast<std::int8_t>(byte)
                                         : static_cast<std::uint8_t>(byte);
  }

  const Job& job_;
  const Chip& chip_;
  Verifier& verifier_;
  std::vector<double> a_, b_, sums_, row_norms_, col_norms_;
  std::vector<float> peaks_;  // the largest sum at the end of any chunk
};

}  // namespace

void verify(const Job& job, const Chip& chip, Verifier& verifier) {
  Reference reference(job, chip, verifier);
  for (Index matrix = 0; matrix < job.batch; ++matrix) {
    for (const Span rows : Cuts(job.m, kBlockRows)) {
      for (const Span cols : Cuts(job.n, kBlockCols)) {
        job.reduction ? reference.check_summed_block(verifier[job.c].rows() / job.m, rows, cols)
                      : reference.check_block(matrix, rows, cols);
      }
    }
  }
}

}  // namespace cubesim::matmul
