#include "cubesim/sim/config/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <sstream>

#include "cubesim/sim/support/input_file.h"
#include "cubesim/sim/support/text.h"

namespace cubesim {
namespace {

constexpr Index kMaxFileBytes = 4 << 20;
constexpr Index kMaxValues = 200'000;
constexpr Index kMaxExpandedBytes = 64 << 20;
constexpr std::size_t kMaxDepth = 32;
constexpr std::size_t kMaxQuotedBytes = 80;

using Kind = YamlNode::Kind;

// Builds the tree from the parser's events, so that the limits hold while it is being read.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(std::string source) : source_(std::move(source)) {}
  YamlNode take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(make(Kind::null, mark), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse("{}: an alias cannot hold itself", origin(mark));
    count(found->second, open_.size());
    add(found->second, YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlNode node = make(Kind::scalar, mark);
    node.value = trim(value);
    add(std::move(node), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({make(Kind::list, mark), anchor});
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({make(Kind::map, mark), anchor});
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    YamlNode node;
    YAML::anchor_t anchor;
    bool has_key = false;
    Setting key{};
    std::set<std::string> keys{};
  };

  std::string origin(const YAML::Mark& mark) const {
    return fmt::format("{}:{}", source_, mark.line + 1);
  }

  YamlNode make(Kind kind, const YAML::Mark& mark) {
    YamlNode node;
    node.kind = kind;
    node.origin = origin(mark);
    count(node, open_.size());
    return node;
  }

  void count(const YamlNode& node, std::size_t depth) {
    if (depth > kMaxDepth) refuse("{}: nested more than {} deep", node.origin, kMaxDepth);
    bytes_ += std::ssize(node.key) + std::ssize(node.value);
    if (++values_ > kMaxValues || bytes_ > kMaxExpandedBytes) {
      refuse("{}: more than {} values or {} of text, with aliases expanded", source_, kMaxValues,
             format_bytes(kMaxExpandedBytes));
    }
    for (const YamlNode& child : node.children) count(child, depth + 1);
  }

  void close() {
    Open finished = std::move(open_.back());
    open_.pop_back();
    add(std::move(finished.node), finished.anchor);
  }

  void add(YamlNode node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) return set_root(std::move(node));
    Open& parent = open_.back();
    if (parent.node.kind == Kind::map) {
      parent.has_key = !parent.has_key;
      if (parent.has_key) return set_key(parent, node);
      node.key = parent.key.value;
      node.origin = parent.key.origin;
    }
    parent.node.children.push_back(std::move(node));
  }

  static void set_key(Open& map, const YamlNode& key) {
    if (key.kind != Kind::scalar) refuse("{}: a key must be a word", key.origin);
    if (!map.keys.insert(canonical_key(key.value)).second) {
      refuse("{}: the key '{}' is given twice", key.origin, key.value);
    }
    map.key = static_cast<const Setting&>(key);
  }

  void set_root(YamlNode node) {
    if (node.kind == Kind::null) return;
    if (root_.kind != Kind::null) refuse("{}: a second document; a file holds one", node.origin);
    root_ = std::move(node);
  }

  std::string source_;
  YamlNode root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, YamlNode> anchors_;
  Index values_ = 0;
  Index bytes_ = 0;
};

}  // namespace

const Setting& YamlNode::scalar() const {
  if (kind == Kind::null) refuse("{}{} has no value", prefix(), key);
  if (kind != Kind::scalar) {
    refuse("{}{} takes one value, not a {}", prefix(), key, kind == Kind::list ? "list" : "map");
  }
  return *this;
}

const std::vector<YamlNode>& YamlNode::entries() const {
  if (kind != Kind::map && kind != Kind::null) {
    refuse("{}{} must hold 'key: value' entries", prefix(), key.empty() ? "the file" : key);
  }
  return children;
}

std::vector<Setting> YamlNode::flatten() const {
  std::vector<Setting> settings;
  for (const YamlNode& entry : entries()) {
    if (entry.kind != Kind::map) {
      settings.push_back(entry.scalar());
      continue;
    }
    for (Setting& inner : entry.flatten()) {
      inner.key = entry.key + "." + inner.key;
      settings.push_back(std::move(inner));
    }
  }
  return settings;
}

YamlNode parse_yaml(const std::string& text, const std::string& source) {
  // yaml-cpp holds all of a bracketed list in memory before the builder can count its values.
  const auto opens_value = [](char letter) {
    return letter == ',' || letter == '[' || letter == '{';
  };
  if (std::ranges::count_if(text, opens_value) > kMaxValues)
    refuse("{} has more than the limit of {} values", source, kMaxValues);
  std::istringstream stream(text);
  TreeBuilder builder(source);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    // With escapes, the line shows what an editor hides, such as a tab.
    std::istringstream lines(text);
    std::string line;
    for (int i = 0; i <= error.mark.line; ++i) std::getline(lines, line);
    refuse("{}:{}: not valid YAML: {}, at {:?}", source, error.mark.line + 1, error.msg,
           line.substr(0, kMaxQuotedBytes));
  }
  YamlNode root = builder.take();
  if (root.kind == Kind::null) refuse("{} is empty", source);
  return root;
}

YamlNode load_yaml(const std::string& path) {
  InputFile file(path);
  if (file.remaining() > kMaxFileBytes) {
    refuse("{} is larger than the limit of {}", path, format_bytes(kMaxFileBytes));
  }
  return parse_yaml(file.read_text(file.remaining()), path);
}

std::string path_beside(const std::string& file, const std::string& path) {
  return std::filesystem::path(file).parent_path() / path;
}

}  // namespace cubesim
