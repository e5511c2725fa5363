// The reference for attention: its definition in doubles, a band of queries at a time.

#include <cmath>
#include <numeric>

#include "cubesim/kernels/attention/job.h"

namespace cubesim::attention {
namespace {

using Values = std::vector<double>;

Values read(const Tensor& tensor, Span rows) {
  Values values(rows.size * tensor.cols());
  tensor.read_values(rows, {0, tensor.cols()}, values.data());
  return values;
}

double norm(const double* values, Index count) {
  return std::sqrt(std::transform_reduce(values, values + count, values, 0.0));
}

// The relative and the absolute error of storing a weight, which is at most 1.
std::pair<double, double> weight_rounding(DType dtype) {
  if (dtype == DType::fp16) return {0x1p-11, 0x1p-25};
  return {dtype == DType::bf16 ? 0x1p-8 : 0, 0x1p-126};
}

void verify_matrix(const Job& job, Verifier& host, Index matrix) {
  const Index depth = job.head_dim;
  const Index count = job.seq_kv;
  const double scale = 1 / std::sqrt(static_cast<double>(depth));
  const Values k = read(host[job.k], {matrix * count, count});
  const Values v = read(host[job.v], {matrix * count, count});
  Values keys(k.size());  // transposed
  Values largest_value(depth);
  double largest_key = 0;
  for (Index j = 0; j < count; ++j) {
    largest_key = std::max(largest_key, norm(&k[j * depth], depth));
    for (Index d = 0; d < depth; ++d) {
      keys[d * count + j] = k[j * depth + d];
      largest_value[d] = std::max(largest_value[d], std::abs(v[j * depth + d]));
    }
  }

  const auto [relative, absolute] = weight_rounding(job.o.dtype());
  const auto additions =
      static_cast<double>(ceil_div(count, job.tile_kv) * 4 + ceil_div(job.tile_kv, 8) + 32);
  for (const Span band : Cuts(job.seq_q, std::clamp<Index>((1 << 19) / count, 1, 256))) {
    const Span rows{matrix * job.seq_q + band.begin, band.size};
    const Values q = read(host[job.q], rows);
    Values weights(band.size * count);
    host_gemm(weights.data(), q.data(), keys.data(), band.size, count, depth);
    Values error(band.size);  // as a share of the largest value
    for (Index i = 0; i < band.size; ++i) {
      double* row = &weights[i * count];
      const Index visible = job.causal ? std::min(band.begin + i + 1, count) : count;
      const double peak = *std::max_element(row, row + visible);
      double total = 0;
      for (Index j = 0; j < visible; ++j) total += row[j] = std::exp((row[j] - peak) * scale);
      for (Index j = 0; j < count; ++j) row[j] = j < visible ? row[j] / total : 0;
      const double score_error = 0x1p-24 * static_cast<double>(ceil_div(depth, 16) + 20) *
                                 norm(&q[i * depth], depth) * largest_key * scale;
      error[i] = relative + absolute * static_cast<double>(visible) / total + 2 * score_error +
                 0x1p-24 * additions;
    }
    Values low(band.size * depth);
    host_gemm(low.data(), weights.data(), v.data(), band.size, depth, count);
    Values high = low;
    for (Index i = 0; i < band.size * depth; ++i) {
      low[i] -= error[i / depth] * largest_value[i % depth];
      high[i] += error[i / depth] * largest_value[i % depth];
    }
    host.expect_between(job.o, rows, {0, depth}, low.data(), high.data());
  }
}

}  // namespace

void verify(const Job& job, Verifier& verifier) {
  for (Index matrix = 0; matrix < job.matrices; ++matrix) verify_matrix(job, verifier, matrix);
}

}  // namespace cubesim::attention
