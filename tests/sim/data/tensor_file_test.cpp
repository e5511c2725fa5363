#include "cubesim/sim/data/tensor_file.h"

#include "cubesim/sim/support/output_file.h"
#include "support/command.h"
#include "support/refuses.h"

namespace cubesim::testing {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;

std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                bool fortran = false, char version = 1) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': ({}), }}\n",
                                         descr, fortran ? "True" : "False", shape);
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

class TensorFile : public ::testing::Test, protected Workspace {
 protected:
  std::vector<float> load(const std::string& bytes, const TensorSpec& spec,
                          const char* name = "x.npy") const {
    Tensor tensor(spec);
    read_tensor_file(write(name, bytes), tensor);
    return tensor.values();
  }
};

TEST_F(TensorFile, ReadsEachVersionAndOrderIntoEachLayout) {
  const std::string data = "\1\2\3\4\5\6\7\10\11\12\13\14";
  for (int layout = 0; layout < 8; ++layout) {
    const Format format{DType::int8, static_cast<LayoutKind>(layout)};
    const auto version = static_cast<char>(1 + layout % 3);
    EXPECT_THAT(load(npy("'|i1'", "2, 2, 3", data, false, version), {format, {2, 2, 3}}),
                ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
    EXPECT_THAT(load(npy("'|i1'", "2, 2, 3", data, true, version), {format, {2, 2, 3}}),
                ElementsAre(1, 5, 9, 3, 7, 11, 2, 6, 10, 4, 8, 12));
    EXPECT_THAT(load(npy("'|i1'", "2, 3", data.substr(0, 6), true), {format, {2, 3}}),
                ElementsAre(1, 3, 5, 2, 4, 6));
  }
}

TEST_F(TensorFile, ReadsBf16FromUnsignedOrVoid) {
  for (const char* descr : {"'<u2'", "'|V2'", "'<V2'"})
    EXPECT_THAT(load(npy(descr, "2,", "\x80\x3F\x40\xC0"), {{DType::bf16}, {2}}),
                ElementsAre(1, -3));
}

TEST_F(TensorFile, RefusesWhatItCannotReadAndNamesTheFile) {
  const std::string data(8, '\0');
  for (const auto& [bytes, reason] : std::initializer_list<std::pair<std::string, std::string>>{
           {"", "not a NumPy"},
           {"PK\3\4 an archive of arrays", "not a NumPy"},
           {npy("'<f2'", "2, 2", data).substr(0, 30), "cut short"},
           {npy("'<f2'", "2, 2", "abc"), "cut short"},
           {npy("'<f2'", "2, 2", data + "x"), "too long"},
           {npy("'<f2'", "2, 2", data, false, 4), "version 4"},
           {npy("'>f2'", "2, 2", data), "big-endian"},
           {npy("'<f8'", "1, 1", data), "float64"},
           {npy("'|O'", "1, 1", data), "'|O'"},
           {npy("[('x', '<f2')]", "2, 2", data), "records"},
           {npy("'<f2'", "4, 1", data), "[4, 1]"},
           {npy("'<u2'", "2, 2", data), "bf16"},
           {npy("'<f2'", "-2, -2", data), "-2"},
           {npy("'<f2'", "4294967296, 4294967296", ""), "4294967296"}}) {
    const auto reading = [this, &file = bytes] { load(file, {{DType::fp16}, {2, 2}}); };
    EXPECT_THAT(reading, Refuses("x.npy", reason));
  }
}

TEST_F(TensorFile, NpyHoldsTheLogicalArrayAndBinTheBytesInGm) {
  Tensor tensor({{DType::bf16, LayoutKind::column}, {2, 2}});
  tensor.assign(std::vector<float>{2, 8, 32, 128});
  for (const char* name : {"y.npy", "y.bin"}) {
    OutputFile file(path(name));
    write_tensor_file(file, tensor);
    file.commit();
    EXPECT_EQ(load(read(name), tensor.spec(), name), tensor.values());
  }
  EXPECT_EQ(read("y.bin"), "\0\x40\0\x42\0\x41\0\x43"s);
  EXPECT_THAT(read("y.npy"), ::testing::AllOf(::testing::HasSubstr("'<u2'"),
                                              ::testing::EndsWith("\n\0\x40\0\x41\0\x42\0\x43"s)));
  EXPECT_THAT([&] { load("1234567", tensor.spec(), "y.bin"); }, Refuses("has 7 bytes", "takes 8"));
}

}  // namespace
}  // namespace cubesim::testing
