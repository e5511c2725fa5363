// The reference for conv2d: each group's filters times its patches, from the logical tensors, in
// doubles by the host's BLAS. Integer sums must match exactly.

#include <cmath>
#include <numeric>

#include "cubesim/kernels/conv/window.h"
#include "cubesim/sim/data/convert.h"

namespace cubesim::conv {
namespace {

class Reference {
 public:
  Reference(const Job& job, const Chip& chip, Verifier& verifier)
      : job_(job),
        problem_(job.problem),
        chip_(chip),
        verifier_(verifier),
        inputs_(problem_.in_channels / problem_.groups),
        outputs_(problem_.out_channels / problem_.groups),
        depth_(inputs_ * problem_.taps()) {}

  void check_group(Index group) {
    const Index per_filter = inputs_ * problem_.down.filter;
    read(job_.logical.w, {group * outputs_ * per_filter, outputs_ * per_filter}, filters_);
    filter_norms_.clear();
    for (const Span filter : Cuts(outputs_ * depth_, depth_)) {
      const double* first = &filters_[filter.begin];
      filter_norms_.push_back(std::sqrt(std::transform_reduce(first, first + depth_, first, 0.0)));
    }
    const Shape output = problem_.output();
    const Index pixels = std::clamp<Index>((1 << 21) / std::max(depth_, outputs_), 64, 4096);
    const Index per_image = inputs_ * problem_.down.input;
    for (Index image = 0; image < job_.batch; ++image) {
      read(job_.logical.x, {(image * problem_.groups + group) * per_image, per_image}, image_);
      for (const Span rows : Cuts(output.rows, ceil_div(pixels, output.cols))) {
        for (const Span cols : Cuts(output.cols, pixels)) check_patch(image, group, {rows, cols});
      }
    }
  }

 private:
  void read(const Global& tensor, Span rows, std::vector<double>& values) const {
    const Index cols = verifier_[tensor].cols();
    values.resize(rows.size * cols);
    verifier_[tensor].read_values(rows, {0, cols}, values.data());
    if (chip_.ieee_overflow) return;
    for (double& value : values)
      value = round_to(tensor.dtype(), static_cast<float>(value), Overflow::saturate);
  }

  // One row for each weight of a filter, holding what it multiplies at each pixel.
  void unfold(const Patch& patch) {
    const ConvAxis& down = problem_.down;
    const ConvAxis& across = problem_.across;
    unfolded_.assign(depth_ * patch.pixels(), 0);
    squares_.assign(patch.pixels(), 0);
    for (Index k = 0; k < depth_; ++k) {
      const Index top = k / across.filter % down.filter * down.dilation - down.padding;
      const Index left = k % across.filter * across.dilation - across.padding;
      for (Index i = 0; i < patch.rows.size; ++i) {
        const Index h = (patch.rows.begin + i) * down.stride + top;
        if (h < 0 || h >= down.input) continue;
        const double* line = &image_[(k / problem_.taps() * down.input + h) * across.input];
        for (Index j = 0; j < patch.cols.size; ++j) {
          const Index w = (patch.cols.begin + j) * across.stride + left;
          if (w < 0 || w >= across.input) continue;
          unfolded_[k * patch.pixels() + i * patch.cols.size + j] = line[w];
          squares_[i * patch.cols.size + j] += line[w] * line[w];
        }
      }
    }
  }

  void check_patch(Index image, Index group, const Patch& patch) {
    const Index pixels = patch.pixels();
    unfold(patch);
    sums_.assign(outputs_ * pixels, 0);
    host_gemm(sums_.data(), filters_.data(), unfolded_.data(), outputs_, pixels, depth_);

    // By Cauchy-Schwarz, no running sum passes the product of the two norms. A product takes part
    // in 16 additions in its group and one for each later group, and each errs by half an ulp.
    const auto additions = static_cast<double>(ceil_div(job_.depth(), 16) + 17);
    std::vector<double> norms(pixels), low(pixels), high(pixels);
    std::ranges::transform(squares_, norms.begin(),
                           [](double square) { return std::sqrt(square); });
    for (Index out = 0; out < outputs_; ++out) {
      const Index channel = group * outputs_ + out;
      const double bias = job_.logical.bias ? verifier_[*job_.logical.bias].at(0, channel) : 0;
      for (Index i = 0; i < pixels; ++i) {
        const double sum = sums_[out * pixels + i] + bias;
        const double error =
            is_float(problem_.dtype) && std::isfinite(sum)
                ? additions *
                      (0x1p-24 * (filter_norms_[out] * norms[i] + std::abs(bias)) + 0x1p-145)
                : 0;
        low[i] = finish(sum - error);
        high[i] = finish(sum + error);
      }
      const Index first_row = (image * problem_.out_channels + channel) * problem_.down.outputs();
      verifier_.expect_between(job_.logical.y, {first_row + patch.rows.begin, patch.rows.size},
                               patch.cols, low.data(), high.data());
    }
  }

  double finish(double sum) const {
    if (job_.relu && sum < 0) return 0;
    return is_float(problem_.dtype) ? sum : std::clamp<double>(sum, INT32_MIN, INT32_MAX);
  }

  const Job& job_;
  const ConvProblem& problem_;
  const Chip& chip_;
  Verifier& verifier_;
  Index inputs_;  // channels of one group
  Index outputs_;
  Index depth_;
  std::vector<double> filters_, filter_norms_, image_, unfolded_, squares_, sums_;
};

}  // namespace

void verify(const Job& job, const Chip& chip, Verifier& verifier) {
  Reference reference(job, chip, verifier);
  for (Index group = 0; group < job.problem.groups; ++group) reference.check_group(group);
}

}  // namespace cubesim::conv
