#include "cubesim/tools/runner/conversion.h"

#include <fmt/format.h>

#include "cubesim/sim/data/npy_header.h"
#include "cubesim/sim/data/packing.h"
#include "cubesim/sim/data/rearrange.h"
#include "cubesim/sim/data/tensor_file.h"
#include "cubesim/sim/support/mapped_file.h"
#include "cubesim/sim/support/output_file.h"
#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

// The order of the elements in one of the two files.
struct Order {
  bool is(LayoutKind layout) const { return !packed && format.layout == layout; }
  std::string text() const {
    if (!packed) return to_string(format);
    return fmt::format("{}:{}", name(format.dtype), pack_format_names()[static_cast<int>(*packed)]);
  }

  Format format;  // row-major, if it is packed
  bool names_dtype = false;
  std::optional<PackFormat> packed{};
  std::optional<PackFormat> operand_of{};  // for `mk` and `kn`, which are row-major
};

// `[DTYPE:]NAME[:BLOCK]`.
Order parse_order(const std::string& text, const ConvertOptions& flags) {
  Order order;
  auto parts = split(text, ':');
  order.names_dtype =
      parts.size() > 2 || (parts.size() == 2 && !lowercase(parts[0]).starts_with("padding"));
  if (order.names_dtype) {
    order.format.dtype = parse_dtype(parts[0]);
    parts.erase(parts.begin());
  }
  const std::string word = lowercase(fmt::format("{}", fmt::join(parts, ":")));
  if (word == "k4m4" || word == "kn4") {
    order.packed = word == "k4m4" ? PackFormat::k4m4 : PackFormat::kn4;
  } else if (word == "mk" || word == "kn") {
    order.operand_of = word == "mk" ? PackFormat::k4m4 : PackFormat::kn4;
  } else {
    if (parts.size() == 1 && is_padding(parse_layout(parts[0])) && flags.block.given())
      parts.emplace_back(*flags.block);
    order.format =
        parse_format(fmt::format("{}:{}", name(order.format.dtype), fmt::join(parts, ":")));
  }
  return order;
}

class Conversion {
 public:
  Conversion(const ConvertOptions& flags, const std::string& input) : flags_(flags), input_(input) {
    if (is_npy_path(input)) header_ = read_npy_header(input_);
    settle_orders();
    settle_dtype();
    settle_shape();
    if (const auto packed = from_.packed ? from_.packed : to_.packed)
      packing_.emplace(spec(from_).matrix(), *packed, flags.vector_len,
                       parse_tiling(*flags.tiling));
    if (input_.remaining() != spec(from_).bytes()) {
      refuse("{} has {} bytes of data, but {} {} takes {}", input, input_.remaining(), from_.text(),
             to_string(shape_), spec(from_).bytes());
    }
  }

  void write(OutputFile& output) {
    const Index bytes = spec(to_).bytes();
    if (bytes > host_memory_bytes())
      refuse("{} would take {}, more than the host's memory", output.path(), format_bytes(bytes));
    if (is_npy_path(output.path())) output.write(format_npy_header(output_header()));
    if (header_ && header_->fortran_order && !from_.is(LayoutKind::column)) {
      Tensor in_c_order({{header_->dtype}, header_->shape});
      read_tensor_file(input_.path(), in_c_order);
      return write_matrices(output, in_c_order.data());
    }
    write_matrices(output, MappedFile(input_).data());
  }

  std::string summary() const {
    return fmt::format("{} {}, from {}", to_.text(), to_string(shape_), from_.text());
  }

 private:
  TensorSpec spec(const Order& order) const { return {order.format, shape_}; }
  bool header_tells_shape() const {
    return header_ && (header_->shape.size() > 1 || (from_.format.layout == LayoutKind::row &&
                                                     !flags_.rows.given() && !flags_.cols.given()));
  }

  void settle_orders() {
    if (flags_.unpack && !flags_.format.given() && !flags_.from.given())
      refuse("--unpack needs --format, to say how {} is packed", input_.path());
    const auto order = [&](const Param<std::string>& flag, bool takes_format) {
      const bool by_format = takes_format && flags_.format.given();
      if (by_format && flag.given()) refuse("give --{} or --format, but not both", flag.name());
      return parse_order(by_format ? *flags_.format : flag.given() ? *flag : "row", flags_);
    };
    from_ = order(flags_.from, flags_.unpack);
    to_ = order(flags_.to, !flags_.unpack);
    const auto mismatched = [](const Order& plain, const Order& other) {
      return plain.operand_of && other.packed && plain.operand_of != other.packed;
    };
    if (mismatched(from_, to_) || mismatched(to_, from_)) {
      const bool is_kn4 = from_.packed == PackFormat::kn4 || to_.packed == PackFormat::kn4;
      refuse("{} does not pair with {}: mk packs into k4m4, and kn into kn4", is_kn4 ? "mk" : "kn",
             is_kn4 ? "kn4" : "k4m4");
    }
    if (from_.packed && to_.packed) {
      refuse("{} and {} are both packed; unpack first, and then pack",
             pack_format_names()[static_cast<int>(*from_.packed)],
             pack_format_names()[static_cast<int>(*to_.packed)]);
    }
    if (!from_.packed && !to_.packed && (flags_.tiling.given() || flags_.vector_len.given()))
      refuse("--tiling and --vector-len are for k4m4 and kn4, and neither file is packed");
    if (flags_.block.given() && !is_padding(from_.format.layout) && !is_padding(to_.format.layout))
      refuse("--block is for the padding layouts, and neither file has one");

    // The header of an array says whether it lies by rows or by columns.
    if (!header_ || header_->shape.size() < 2) return;
    if (from_.is(LayoutKind::row) || from_.is(LayoutKind::column)) {
      const bool by_columns = header_->fortran_order && header_->shape.size() == 2;
      from_.format.layout = by_columns ? LayoutKind::column : LayoutKind::row;
    }
  }

  void settle_dtype() {
    std::optional<DType> dtype;
    std::string source;
    const auto take = [&](DType named, const std::string& by) {
      if (dtype && named != dtype) {
        refuse("{} says {}, but {} says {}; convert moves elements, and cannot change their dtype",
               source, name(*dtype), by, name(named));
      }
      dtype = named;
      source = by;
    };
    if (header_) take(header_->dtype, input_.path());
    if (flags_.dtype.given()) take(flags_.dtype, "--dtype");
    if (from_.names_dtype) take(from_.format.dtype, "--from");
    if (to_.names_dtype) take(to_.format.dtype, "--to");
    if (!dtype) refuse("{} does not tell its dtype; give --dtype", input_.path());
    from_.format.dtype = to_.format.dtype = *dtype;
  }

  void settle_shape() {
    if (!header_tells_shape()) {
      if (!flags_.rows.given() || !flags_.cols.given())
        refuse("{} does not tell the matrix's shape; give --rows and --cols", input_.path());
      shape_ = {flags_.rows, flags_.cols};
      if (flags_.batch.given()) shape_.insert(shape_.begin(), flags_.batch);
      return;
    }
    shape_ = header_->shape;
    const auto check = [&](const Param<Index>& flag, Index extent) {
      if (!flag.given() || flag == extent) return;
      refuse("--{} is {}, but {} has the shape {}", flag.name(), *flag, input_.path(),
             to_string(shape_));
    };
    check(flags_.rows, spec(from_).matrix().rows);
    check(flags_.cols, spec(from_).matrix().cols);
    check(flags_.batch, spec(from_).batch());
  }

  // An order that NumPy has no word for is flat, so that nothing takes it for the matrix.
  NpyHeader output_header() const {
    const DType dtype = to_.format.dtype;
    if (to_.format.layout == LayoutKind::row) return {dtype, shape_, false};
    if (to_.is(LayoutKind::column) && shape_.size() <= 2) return {dtype, shape_, true};
    return {dtype, {spec(to_).bytes() / size_of(dtype)}, false};
  }

  void write_matrices(OutputFile& output, const std::byte* src) const {
    const Index size = size_of(to_.format.dtype);
    const Layout from = spec(from_).layout();
    const Layout to = spec(to_).layout();
    const Layout by_rows({to_.format.dtype}, spec(to_).matrix());
    const Pages result(to.elements() * size, Pages::Use::dense);
    const Pages between(packing_ ? by_rows.elements() * size : 0, Pages::Use::dense);
    for (Index matrix = 0; matrix < spec(to_).batch(); ++matrix, src += from.elements() * size) {
      if (!packing_) {
        relayout(result.data(), to, src, from, size);
      } else if (to_.packed) {
        const bool direct = from_.is(LayoutKind::row);
        if (!direct) relayout(between.data(), by_rows, src, from, size);
        packing_->pack(result.data(), direct ? src : between.data(), size);
      } else {
        const bool direct = to_.is(LayoutKind::row);
        packing_->unpack(direct ? result.data() : between.data(), src, size);
        if (!direct) relayout(result.data(), to, between.data(), by_rows, size);
      }
      output.write({result.as<char>(), static_cast<std::size_t>(to.elements() * size)});
    }
  }

  const ConvertOptions& flags_;
  InputFile input_;
  std::optional<NpyHeader> header_;
  Order from_;
  Order to_;
  Extents shape_;
  std::optional<Packing> packing_;
};

}  // namespace

std::string convert_file(const std::string& input, const std::string& output,
                         const ConvertOptions& options) {
  refuse_overwriting(output, input);
  Conversion conversion(options, input);
  OutputFile file(output);
  conversion.write(file);
  file.commit();
  return conversion.summary();
}

}  // namespace cubesim
