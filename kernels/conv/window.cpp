#include "cubesim/kernels/conv/window.h"

namespace cubesim::conv {
namespace {

Span rows_under(Span pixels, Index width) {
  const Index first = pixels.begin / width;
  return {first, ceil_div(pixels.end(), width) - first};
}

// Packs `count` runs of `blocks`, which start `pitch` blocks apart.
void gather(Core& core, Address dst, Address src, Index blocks, Index count, Index pitch) {
  const bool gap_fits = pitch - blocks <= BlockCopy::kMaxBlocks;
  for (const Span runs : Cuts(count, gap_fits ? BlockCopy::kMaxBursts : 1)) {
    core.copy({.dst = dst + runs.begin * blocks * kBlockBytes,
               .src = src + runs.begin * pitch * kBlockBytes,
               .blocks = blocks,
               .bursts = runs.size,
               .src_gap = gap_fits ? pitch - blocks : 0});
  }
}

}  // namespace

Window::Side::Side(const ConvAxis& axis, Span outputs) : first_output(outputs.begin) {
  Span seen{outputs.begin * axis.stride - axis.padding, axis.reach(outputs.size)};
  // load_3d does nothing on an empty image, so outputs that see only padding are put just before
  // the first pixel.
  if (seen.end() <= 0 || seen.begin >= axis.input) seen.begin = -seen.size;
  const Index first = std::max<Index>(seen.begin, 0);
  inputs = {first, std::clamp<Index>(seen.end(), 1, axis.input) - first};
  const auto field = [](Index value) { return static_cast<std::int32_t>(value); };
  filter = {field(axis.filter), field(axis.stride), field(axis.dilation), field(first - seen.begin),
            field(std::max<Index>(seen.end() - inputs.end(), 0))};
}

Window::Window(const Job& job, const Patch& patch, Span planes)
    : job_(job),
      planes_(planes),
      down_(job.problem.down,
            job.problem.wrap ? rows_under(patch.cols, job.problem.across.outputs()) : patch.rows),
      across_(job.problem.across,
              job.problem.wrap ? Span{0, job.problem.across.outputs()} : patch.cols) {}

void Window::load(const TileView<L1>& dst) const {
  const Index width = job_.problem.across.input;
  const Index plane = job_.problem.down.input * width;
  const Span rows = down_.inputs;
  const Span cols = across_.inputs;
  const Address first = job_.packed.x.address() +
                        (planes_.begin * plane + rows.begin * width + cols.begin) * kBlockBytes;
  dst.core->prepare_tile_operation();
  if (cols.size == width || rows.size == 1)
    return gather(*dst.core, dst.address, first, rows.size * cols.size, planes_.size, plane);
  for (Index i = 0; i < planes_.size; ++i) {
    gather(*dst.core, dst.address + i * rows.size * cols.size * kBlockBytes,
           first + i * plane * kBlockBytes, cols.size, rows.size, width);
  }
}

void Window::expand(TileView<L0A>& dst, const TileView<L1>& src, const Patch& part, Span ks) const {
  const Index width = across_.filter.outputs(across_.inputs.size);
  const Index matrix_rows = down_.filter.outputs(down_.inputs.size) * width;
  const Index first =
      (part.rows.begin - down_.first_output) * width + part.cols.begin - across_.first_output;
  dst.shape = {part.pixels(), ks.size};
  dst.pitch = round_up(part.pixels(), kFractalRows);
  const bool is_zz = dst.core->chip().cube.l0a_layout == LayoutKind::zZ;
  const Index bytes_per_pixel = is_zz ? ks.size * size_of(dst.dtype) : kBlockBytes;

  dst.core->prepare_tile_operation();
  for (const Span pixels :
       Cuts(part.pixels(), part.cols.size == width ? part.pixels() : part.cols.size)) {
    const Index start = first + pixels.begin / part.cols.size * width;
    dst.core->load_3d(
        {.dst = dst.address + pixels.begin * bytes_per_pixel,
         .src = src.address,
         .dtype = dst.dtype,
         .height = down_.inputs.size,
         .width = across_.inputs.size,
         .channels = planes_.size * c0(dst.dtype),
         .m_extent = std::min(round_up(pixels.size, kFractalRows), matrix_rows - start),
         .k_extent = ks.size,
         .m_start = start,
         .k_start = ks.begin,
         .dst_stride = dst.pitch / kFractalRows,
         .down = down_.filter,
         .across = across_.filter});
  }
}

}  // namespace cubesim::conv
