#include "cubesim/sim/data/conv_layout.h"

#include <cstring>

#include "cubesim/sim/data/copy.h"

namespace cubesim {
namespace {

// Calls visit(offset in NCHW, offset in NC1HWC0, channels x pixels) for each block, in elements.
template <class Visit>
void for_each_block(const Nc1hwc0& layout, const TensorSpec& nchw, Visit visit) {
  const Index channels = nchw.shape[1];
  const Index pixels = nchw.shape[2] * nchw.shape[3];
  const Index per_run = round_up(layout.run, layout.block);
  const Cuts runs(channels, layout.run);
  for (Index image = 0; image < nchw.shape[0]; ++image) {
    for (Index i = 0; i < runs.size(); ++i) {
      for (const Span part : Cuts(runs[i].size, layout.block)) {
        visit((image * channels + runs[i].begin + part.begin) * pixels,
              ((image * runs.size() + i) * per_run + part.begin) * pixels,
              Shape{part.size, pixels});
      }
    }
  }
}

}  // namespace

TensorSpec Nc1hwc0::spec(const TensorSpec& nchw) const {
  const Extents& shape = nchw.shape;
  return {{nchw.dtype()},
          {shape[0], ceil_div(shape[1], run) * ceil_div(run, block), shape[2], shape[3], block}};
}

void Nc1hwc0::pack(Tensor& packed, const Tensor& nchw) const {
  const Index size = size_of(nchw.spec().dtype());
  if (packed.bytes() > nchw.bytes()) std::memset(packed.data(), 0, packed.bytes());
  for_each_block(*this, nchw.spec(), [&](Index plain, Index blocked, Shape shape) {
    transpose(packed.data() + blocked * size, block * size, nchw.data() + plain * size,
              shape.cols * size, shape, size);
  });
}

void Nc1hwc0::unpack(Tensor& nchw, const Tensor& packed) const {
  const Index size = size_of(nchw.spec().dtype());
  for_each_block(*this, nchw.spec(), [&](Index plain, Index blocked, Shape shape) {
    transpose(nchw.data() + plain * size, shape.cols * size, packed.data() + blocked * size,
              block * size, shape.transposed(), size);
  });
}

TensorSpec FractalZ::spec(const TensorSpec& oihw) const {
  const Extents& shape = oihw.shape;
  return {{oihw.dtype(), LayoutKind::nZ},
          {bundles(), round_up(merged * shape[1], c0(oihw.dtype())) * shape[2] * shape[3],
           round_up(merged * shape[0] / groups, kFractalRows)}};
}

void FractalZ::pack(Tensor& packed, const Tensor& oihw) const {
  const Extents& shape = oihw.spec().shape;
  const Index size = size_of(oihw.spec().dtype());
  const Index width = c0(oihw.spec().dtype());
  const Index taps = shape[2] * shape[3];
  const Index per_group = shape[0] / groups;
  const Index tap_bytes = packed.cols() * kBlockBytes;
  if (packed.bytes() > oihw.bytes()) std::memset(packed.data(), 0, packed.bytes());
  for (Index out = 0; out < shape[0]; ++out) {
    const Index group = out / per_group;
    std::byte* column = packed.data() + group / merged * (packed.bytes() / bundles()) +
                        out % (merged * per_group) * kBlockBytes;
    for (Index in = 0, count = 0; in < shape[1]; in += count) {
      const Index channel = group % merged * shape[1] + in;
      count = std::min(width - channel % width, shape[1] - in);
      copy_strided(column + channel / width * taps * tap_bytes + channel % width * size,
                   {tap_bytes, size}, oihw.data() + (out * shape[1] + in) * taps * size,
                   {size, taps * size}, {taps, count}, size);
    }
  }
}

}  // namespace cubesim
