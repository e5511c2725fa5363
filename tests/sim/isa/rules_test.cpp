// What makes an instruction illegal: its fields, its addresses and its chip.

#include <gmock/gmock.h>

#include "cubesim/models/device.h"

namespace cubesim::testing {
namespace {

using ::testing::HasSubstr;
using Form = Fixpipe::Form;

template <class Op>
using Issue = void (Core::*)(const Op&, Where);

class Judge {
 public:
  explicit Judge(Chip chip)
      : device_(std::move(chip), {.timing_only = true}),
        gm(device_.allocate("gm", {{DType::u8}, {1 << 24}}).address()) {}

  // Why the instruction is illegal, or nothing. A refusal must name the line that issued it.
  template <class Op>
  std::string verdict(Issue<Op> issue, const Op& op, Where where = {}) {
    const Report report = device_.launch(
        {.mix = mix}, [&](Core& core) { (core.*issue)(op, where); }, {.checks = false});
    if (report.ok()) return "";
    const Diagnostic& fault = report.diagnostics[0];
    EXPECT_EQ(fault.kind, Diagnostic::Kind::illegal_instruction);
    EXPECT_EQ(fault.error.file, where.file);
    EXPECT_EQ(fault.error.line, where.line);
    return message_of(fault);
  }

  template <class Op>
  void expect_limits(Issue<Op> issue, const Op& base,
                     std::initializer_list<std::pair<Index Op::*, Index>> limits) {
    for (const auto& [field, limit] : limits) {
      SCOPED_TRACE(Op::kName);
      Op op = base;
      op.*field = limit;
      EXPECT_EQ(verdict(issue, op), "");
      for (const Index beyond : {limit + 1, -(Index{1} << 40), Index{INT64_MAX}}) {
        op.*field = beyond;
        EXPECT_THAT(verdict(issue, op), HasSubstr(fmt::format("is {}, but must be from", beyond)));
      }
    }
  }

 private:
  Device device_;

 public:
  Address gm;
  CoreMix mix = CoreMix::cube;
};

// With buffers so large that only the fields set a limit.
Chip roomy(const std::string& name) {
  Chip chip = load_chip(name);
  for (const Space buffer : kBuffers) chip.buffers[buffer] = 1 << 26;
  return chip;
}

Fixpipe drain(Address dst, Form form = Form::nd) {
  return {dst, {L0C}, DType::fp32, DType::fp32, form, 16, 16, 16, 32};
}

TEST(FieldLimits, OfCopies) {
  Judge judge(roomy("910b2"));
  judge.expect_limits(&Core::copy, BlockCopy{{L1}, judge.gm, 1},
                      {{&BlockCopy::bursts, 4095},
                       {&BlockCopy::blocks, 65535},
                       {&BlockCopy::src_gap, 65535},
                       {&BlockCopy::dst_gap, 65535}});
  judge.expect_limits(&Core::nd_to_nz, NdToNz{{L1}, judge.gm, DType::fp16, 1, 16, 16, 1},
                      {{&NdToNz::matrices, 4095},
                       {&NdToNz::rows, 16384},
                       {&NdToNz::cols, 65535},
                       {&NdToNz::src_pitch, 65535},
                       {&NdToNz::src_matrix_pitch, 65535},
                       {&NdToNz::dst_c0_stride, 16384},
                       {&NdToNz::dst_row_stride, 16384},
                       {&NdToNz::dst_matrix_pitch, 16384}});
  judge.expect_limits(&Core::load_bias, LoadBias{{BT}, {L1}, DType::fp32, 1},
                      {{&LoadBias::bursts, 4095}});
  judge.expect_limits(&Core::load_quant, LoadQuant{{FB}, {L1}, 1}, {{&LoadQuant::bursts, 4095}});
  judge.mix = CoreMix::vector;
  judge.expect_limits(&Core::padded_copy, PaddedCopy{{UB}, judge.gm, DType::u8, 1},
                      {{&PaddedCopy::bursts, 4095},
                       {&PaddedCopy::bytes, (1 << 21) - 1},
                       {&PaddedCopy::src_gap, 0xFFFF'FFFF},
                       {&PaddedCopy::left_pad, 32},
                       {&PaddedCopy::right_pad, 32}});
}

TEST(FieldLimits, OfLoads) {
  Judge a2(roomy("910b2"));
  a2.expect_limits(&Core::load_2d, Load2d{{L0A}, {L1}, DType::fp16, 1},
                   {{&Load2d::repeats, 255},
                    {&Load2d::start, 65535},
                    {&Load2d::src_stride, 65535},
                    {&Load2d::dst_gap, 65535}});
  a2.expect_limits(&Core::load_transposed, LoadTransposed{{L0A}, {L1}, DType::fp16, 1},
                   {{&LoadTransposed::repeats, 255}, {&LoadTransposed::src_fractal_gap, 0}});
  a2.expect_limits(&Core::load_3d, Img2col{{L0A}, {L1}, DType::fp16, false, 0, 4, 4, 16, 16, 16},
                   {{&Img2col::height, 32767}, {&Img2col::width, 32767}});
  Judge(roomy("950"))
      .expect_limits(&Core::load_2d_v2, Load2dV2{{L0A}, {L1}, DType::fp16, 1, 1, 1, 1},
                     {{&Load2dV2::m_steps, 255}, {&Load2dV2::k_steps, 255}});
}

TEST(FieldLimits, OfMmadAndFixpipe) {
  Judge a2(roomy("910b2"));
  a2.expect_limits(&Core::mmad, Mmad{{L0C}, {L0A}, {L0B}, DType::fp16, 16, 16, 16},
                   {{&Mmad::m, 4095}, {&Mmad::n, 4095}, {&Mmad::k, 4095}});
  a2.expect_limits(&Core::fixpipe, drain(a2.gm),
                   {{&Fixpipe::cols, 4095},
                    {&Fixpipe::rows, 8192},
                    {&Fixpipe::src_stride, 65535},
                    {&Fixpipe::matrices, 65535},
                    {&Fixpipe::src_matrix_pitch, 512},
                    {&Fixpipe::dst_matrix_pitch, 65535}});
  a2.expect_limits(&Core::fixpipe, drain(a2.gm, Form::nz), {{&Fixpipe::rows, 65535}});
  Judge a5(roomy("950"));
  a5.expect_limits(&Core::fixpipe, drain(a5.gm),
                   {{&Fixpipe::rows, 65535},
                    {&Fixpipe::src_matrix_pitch, 65535},
                    {&Fixpipe::dst_matrix_pitch, 0xFFFF'FFFF}});
}

TEST(Addresses, MustBeAligned) {
  Judge judge(load_chip("910b2"));
  EXPECT_EQ(judge.verdict(&Core::copy, {{L1, 32}, judge.gm + 1, 1}), "");
  EXPECT_THAT(judge.verdict(&Core::copy, {{L1, 16}, judge.gm, 1}),
              HasSubstr("0x10, but must be aligned to 32 B"));
  EXPECT_THAT(judge.verdict(&Core::load_2d, {{L0B, 256}, {L1}, DType::fp16, 1}),
              HasSubstr("512 B"));
  EXPECT_THAT(judge.verdict(&Core::load_bias, {{BT, 32}, {L1}, DType::fp32, 1}), HasSubstr("64 B"));
  EXPECT_THAT(judge.verdict(&Core::load_quant, {{FB, 64}, {L1}, 1}), HasSubstr("128 B"));
  EXPECT_THAT(judge.verdict(&Core::mmad, {{L0C, 512}, {L0A}, {L0B}, DType::fp16, 16, 16, 16}),
              HasSubstr("1024 B"));
  EXPECT_THAT(judge.verdict(&Core::fixpipe, drain(judge.gm + 16, Form::nz)), HasSubstr("32 B"));
  Fixpipe store = drain(judge.gm + 1);
  store.src.offset = 64;
  EXPECT_EQ(judge.verdict(&Core::fixpipe, store), "");
  store.src.offset = 32;
  EXPECT_THAT(judge.verdict(&Core::fixpipe, store), HasSubstr("64 B"));
  EXPECT_THAT(
      judge.verdict(&Core::nd_to_nz, {{L1}, judge.gm, DType::fp16, 1, 16, 16, 1, 1, 2, 16, 24}),
      HasSubstr("dst_matrix_pitch is 24"));
}

TEST(Addresses, MustStayInsideTheirMemory) {
  Judge judge(load_chip("910b2"));
  EXPECT_EQ(judge.verdict(&Core::load_2d, {{L0B}, {L1}, DType::fp16, 128}), "");
  EXPECT_THAT(judge.verdict(&Core::load_2d, {{L0B}, {L1}, DType::fp16, 129}),
              HasSubstr("L0B needs 66048 B and has 65536 B"));
  EXPECT_THAT(
      judge.verdict(&Core::load_3d, {{L0B}, {L1}, DType::fp16, false, 0, 1, 128, 512, 128, 512}),
      HasSubstr("L0B needs 131072 B and has 65536 B"));
  EXPECT_THAT(judge.verdict(&Core::load_2d, {{L0A}, {L1, 524256}, DType::fp16, 1}),
              HasSubstr("L1 needs"));
  EXPECT_THAT(judge.verdict(&Core::load_bias, {{BT}, {L1}, DType::fp32, 17}),
              HasSubstr("BT needs"));
  EXPECT_THAT(judge.verdict(&Core::load_quant, {{FB}, {L1}, 17}), HasSubstr("FB needs"));
  EXPECT_THAT(judge.verdict(&Core::copy, {{L1, -32}, judge.gm, 1}), HasSubstr("-32"));
  const Address end = judge.gm + (1 << 24);
  EXPECT_EQ(judge.verdict(&Core::copy, {{L1}, end + -32, 1}), "");
  EXPECT_THAT(judge.verdict(&Core::copy, {{L1}, end + -31, 1}), HasSubstr("'gm'"));
  EXPECT_THAT(judge.verdict(&Core::copy, {{L1}, {GM}, 1}), HasSubstr("not in a tensor"));
  EXPECT_THAT(judge.verdict(&Core::copy, {{UB}, judge.gm, 1}),
              HasSubstr("cube core does not have"));
}

TEST(Generations, HaveTheirOwnInstructionsAndPaths) {
  Judge a2(load_chip("910b2"));
  Judge a5(load_chip("950"));
  const auto only_on = [&](Judge& owner, auto issue, const auto& op, Where where = {}) {
    SCOPED_TRACE(where.line);
    EXPECT_EQ(owner.verdict(issue, op), "");
    EXPECT_NE((&owner == &a2 ? a5 : a2).verdict(issue, op), "");
  };
  only_on(a2, &Core::copy, BlockCopy{a2.gm, {L1}, 1});
  only_on(a2, &Core::load_2d, Load2d{{L0A}, a2.gm, DType::fp16, 1});
  only_on(a2, &Core::fill, Fill{{L0A}, 1});
  only_on(a2, &Core::load_transposed, LoadTransposed{{L0A}, {L1}, DType::fp16, 1});
  only_on(a2, &Core::load_bias, LoadBias{{BT}, {L1}, DType::fp32, 1});
  only_on(a5, &Core::load_bias, LoadBias{{BT}, {L1}, DType::bf16, 2});
  only_on(a5, &Core::load_2d_v2, Load2dV2{{L0A}, {L1}, DType::fp16, 1, 1, 1, 1});
  only_on(a5, &Core::load_3d, Img2col{{L0B}, {L1}, DType::int8, false, 0, 1, 32, 32, 32, 32});
  only_on(a5, &Core::fixpipe, drain(a5.gm, Form::dn));
  only_on(a5, &Core::fixpipe, drain({L1}, Form::nz));
  Fixpipe scaled = drain(a5.gm);
  scaled.quant = Quant::scalar;
  only_on(a5, &Core::fixpipe, scaled);
  a2.mix = a5.mix = CoreMix::vector;
  only_on(a5, &Core::padded_copy, PaddedCopy{{UB}, a5.gm, DType::u8, 8, 2, 0, -4});
}

TEST(Operands, MustSuitTheirInstruction) {
  Judge a2(load_chip("910b2"));
  EXPECT_THAT(a2.verdict(&Core::load_2d, {{L0A}, {L1}, DType::int8, 1, 1, 0, 0, true}),
              HasSubstr("16-bit"));
  EXPECT_THAT(a2.verdict(&Core::mmad, {{L0C}, {L0A}, {L0B}, DType::int32, 16, 16, 16}),
              HasSubstr("int32"));
  EXPECT_THAT(a2.verdict(&Core::mmad, {{L0C}, {L0B}, {L0A}, DType::fp16, 16, 16, 16}),
              HasSubstr("must be in L0A"));
  Fixpipe op = drain(a2.gm, Form::nz_split);
  op.to = DType::fp16;
  EXPECT_THAT(a2.verdict(&Core::fixpipe, op), HasSubstr("channel split"));
  op = drain(a2.gm);
  op.dst_stride = 0;
  EXPECT_THAT(a2.verdict(&Core::fixpipe, op), HasSubstr("dst_stride is 0"));
  op = drain(a2.gm);
  op.to = DType::int8;
  EXPECT_THAT(a2.verdict(&Core::fixpipe, op), HasSubstr("without a scale"));
  op.quant = Quant::scalar;
  for (const std::uint64_t scale : {0x7F800000, 0x7FC00000, 0x00400000}) {
    op.quant_word = scale;
    EXPECT_THAT(a2.verdict(&Core::fixpipe, op), HasSubstr("infinite, NaN or subnormal"));
  }
  Judge a5(load_chip("950"));
  for (const DType dtype : {DType::int8, DType::fp32}) {
    EXPECT_THAT(a5.verdict(&Core::load_2d_v2, {{L0B}, {L1}, dtype, 1, 1, 1, 1, 0, 0, true}),
                HasSubstr("must be even"));
  }
}

TEST(Rules, AnAddressWhoseEndWouldOverflowIsRefused) {
  Judge judge(load_chip("910b2"));
  for (const Index offset : {INT64_MAX, INT64_MIN}) {
    const BlockCopy op{.dst = {L1}, .src = judge.gm + offset, .blocks = 1};
    EXPECT_THAT(judge.verdict(&Core::copy, op), HasSubstr("far outside"));
  }
}

}  // namespace
}  // namespace cubesim::testing
