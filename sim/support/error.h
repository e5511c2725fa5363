#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace cubesim {

/// A line of a kernel. As a default argument, `Where where = {}` names the caller.
struct Where {
  constexpr Where(const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : file(file), line(line) {}
  const char* file;
  int line;
};

/// The request is at fault: an unknown name, a bad value or file, a tile that does not fit.
class RequestError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw RequestError(fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace cubesim
