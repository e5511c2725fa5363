#include "cubesim/tools/viewer/page.h"

#include <fmt/format.h>
#include <zlib.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "cubesim/sim/support/embedded.h"

namespace cubesim {
EmbeddedFiles web_files();
}

namespace cubesim::viewer {
namespace {

// Without padding, which browsers do not need.
std::string base64(std::string_view bytes) {
  namespace iterators = boost::archive::iterators;
  using Digits = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  return {Digits(std::to_address(bytes.begin())), Digits(std::to_address(bytes.end()))};
}

std::string deflated(std::string_view bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size,
               reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != Z_OK)
    throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

// With no `<` in it, no text can end its script element or open a comment there.
std::string script_text(const Json& json) {
  std::string text;
  for (const char letter : dump(json, -1)) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

std::string_view web_file(const std::string& name) { return find_file(web_files(), name).value(); }

// It lets the modules import each other by name, with no bundler and no server.
Json import_map(const std::string& folder) {
  Json imports;
  for (const EmbeddedFile& file : web_files()) {
    if (file.name.ends_with(".js") &&
        (file.name.starts_with("shared/") || file.name.starts_with(folder + "/")))
      imports[std::string(file.name)] = "data:text/javascript;base64," + base64(file.text);
  }
  return {{"imports", imports}};
}

}  // namespace

void Column::add(Index value) {
  const std::uint64_t step = static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(last_);
  std::uint64_t zigzag = value < last_ ? ~(step << 1) : step << 1;
  for (; zigzag >= 0x80; zigzag >>= 7) bytes_ += static_cast<char>(zigzag | 0x80);
  bytes_ += static_cast<char>(zigzag);
  last_ = value;
  ++size_;
}

Json Column::pack() const { return {{"size", size_}, {"bytes", base64(deflated(bytes_))}}; }

std::string build_page(const std::string& folder, const Json& data) {
  return fmt::format(
      fmt::runtime(web_file("shared/frame.html")), fmt::arg("folder", folder),
      fmt::arg("shared_style", web_file("shared/style.css")),
      fmt::arg("style", web_file(folder + "/style.css")),
      fmt::arg("body", web_file(folder + "/body.html")),
      fmt::arg("licence", web_file("chart.js.LICENSE")), fmt::arg("library", web_file("chart.js")),
      fmt::arg("import_map", script_text(import_map(folder))), fmt::arg("data", script_text(data)));
}

}  // namespace cubesim::viewer
