// Chip profiles, and the YAML that they are written in.

#include "cubesim/sim/config/chip.h"

#include "cubesim/sim/config/stock_chips.h"
#include "cubesim/sim/config/yaml.h"
#include "cubesim/sim/support/text.h"
#include "support/command.h"
#include "support/refuses.h"

namespace cubesim::testing {
namespace {

TEST(StockChips, HaveThePublishedCoresAndPeaks) {
  for (const auto& [name, cores, tflops, l2_mib] : {std::tuple{"910b1", 24, 363.7, 192},
                                                    {"910b2", 24, 353.9, 192},
                                                    {"910b3", 20, 294.9, 192},
                                                    {"910b4", 20, 270.3, 96},
                                                    {"a3", 24, 363.7, 192},
                                                    {"950", 32, 432.5, 128}}) {
    const Chip chip = load_chip(name);
    EXPECT_EQ(chip.name, name);
    EXPECT_EQ(chip.cube_cores, cores);
    EXPECT_NEAR(chip.peak_flops_per_cycle(DType::fp16) * chip.clock_mhz / 1e6, tflops, 0.05);
    EXPECT_EQ(chip.l2.bytes, l2_mib << 20);
  }
}

TEST(StockChips, SayWhereEachValueComesFrom) {
  for (const EmbeddedFile& chip : stock_chips()) {
    const std::vector<std::string_view> lines = split(chip.text, '\n');
    for (const Setting& setting : parse_yaml(std::string(chip.text), "").flatten()) {
      if (setting.key == "extends") continue;
      EXPECT_THAT(std::string(lines.at(parse_integer(setting.origin.substr(1)) - 1)),
                  ::testing::ContainsRegex("# (documented|measured|fitted|assumed)"))
          << chip.name;
    }
  }
}

class ChipFile : public ::testing::Test, protected Workspace {
 protected:
  auto loading(const std::string& text) const {
    return [this, text] { return load_chip(write("chip.yaml", text)); };
  }
};

TEST_F(ChipFile, ExtendsAnotherAndOverridesSingleValues) {
  write("sub/base.yaml", "extends: 950\ncube_cores: 7\nhbm: {gb_per_s: 800}\n");
  write("sub/middle.yaml", "extends: base.yaml\nl2:\n  bytes: 100663296\n");
  const Chip chip = loading("cube_cores: 16\nextends: sub/middle.yaml\n")();
  EXPECT_EQ(chip.cube_cores, 16);
  EXPECT_EQ(chip.hbm.gb_per_s, 800);
  EXPECT_EQ(chip.l2.bytes, 100663296);
  EXPECT_EQ(chip.hbm.bytes, load_chip("950").hbm.bytes);
}

TEST_F(ChipFile, ReadsAsEditorsSaveIt) {
  for (const char* text :
       {"extends: 910b2\nclock_mhz: 1234", "extends: 910b2\r\nclock_mhz: 1234\r\n",
        "\xEF\xBB\xBF"
        "extends: 910B2\nclock_mhz: '1234'\n",
        "---\nextends: 910b2\nclock_mhz: 1.234e3 # fast\n...\n"}) {
    EXPECT_EQ(loading(text)().clock_mhz, 1234) << text;
  }
}

TEST_F(ChipFile, AMistakeNamesTheFileTheLineAndTheKey) {
  EXPECT_THAT(loading("extends: 910b2\ncube_cores: 0"), Refuses("chip.yaml:2", "cube_cores"));
  EXPECT_THAT(loading("extends: 910b2\nhbm:\n  gb_per_z: 1"),
              Refuses("chip.yaml:3", "did you mean 'hbm.gb_per_s'?"));
  EXPECT_THAT(loading("extends: 910b2\nclock_mhz: fast"),
              Refuses("chip.yaml:2", "clock_mhz", "fast"));
  EXPECT_THAT(loading("extends: 910b2\nclock_mhz:"), Refuses("chip.yaml:2", "clock_mhz"));
  EXPECT_THAT(loading("extends: 910b2\nl2: {line_bytes: 96}"),
              Refuses("chip.yaml:2", "power of two"));
  EXPECT_THAT(loading("extends: 910b2\nl2: {bytes: 8192}\nl2.bytes: 8192"),
              Refuses("chip.yaml:3", "twice"));
  EXPECT_THAT(loading("\nextends: 910c2"), Refuses("chip.yaml:2", "did you mean '910b2'?"));
  EXPECT_THAT(loading("extends: absent.yaml"), Refuses("chip.yaml:1", "absent.yaml"));
  write("other.yaml", "extends: chip.yaml");
  EXPECT_THAT(loading("extends: other.yaml"), Refuses("loops"));
}

TEST_F(ChipFile, NeedsEveryKeyUnlessItExtendsAnother) {
  std::string text = read(source_path("configs/chips/910b2.yaml"));
  EXPECT_EQ(loading(text)().clock_mhz, 1800);
  text.insert(text.find("\nclock_mhz") + 1, "#");
  EXPECT_THAT(loading(text), Refuses("chip.yaml", "'clock_mhz' is missing"));
}

TEST_F(ChipFile, YamlHasLimits) {
  EXPECT_THAT(loading("# nothing"), Refuses("is empty"));
  EXPECT_THAT(loading("- 1"), Refuses("key: value"));
  EXPECT_THAT(loading("a: 1\n---\nb: 2"), Refuses("second document"));
  EXPECT_THAT(loading("a: 1\nb: [1"), Refuses("chip.yaml:", "not valid YAML"));
  EXPECT_THAT(loading("l2:\n\tbytes: 1"), Refuses("chip.yaml:2", R"("\tbytes: 1")"));
  EXPECT_THAT(loading("a: b: \xFF\xE2"), Refuses("chip.yaml:1", "not valid YAML"));
  EXPECT_THAT(loading("a: &a [*a]"), Refuses("itself"));
  EXPECT_THAT(loading(std::string(5 << 20, ' ')), Refuses("4 MiB"));
  EXPECT_THAT(loading(std::string(99, '[') + std::string(99, ']')), Refuses("32 deep"));
  std::string doubling = "a0: &a0 x\n";
  for (int i = 1; i < 30; ++i) doubling += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(loading(doubling), Refuses("aliases expanded"));
}

}  // namespace
}  // namespace cubesim::testing
