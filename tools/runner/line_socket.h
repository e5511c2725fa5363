#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace cubesim {

/// Called several times a second while something long is awaited. It throws to give up.
using OnWait = std::function<void()>;
inline constexpr std::chrono::milliseconds kWaitInterval{50};

/// One end of a stream socket, which it closes.
class LineSocket {
 public:
  explicit LineSocket(int socket) : socket_(socket) {}
  LineSocket(const LineSocket&) = delete;
  LineSocket& operator=(const LineSocket&) = delete;
  ~LineSocket();

  int descriptor() const { return socket_; }
  /// A peer that has gone is noticed at the next read.
  void send(std::string_view bytes) const;
  void send_line(const std::string& line) const { send(line + '\n'); }

  /// Waits for more bytes. Returns false at the end of the stream.
  bool receive();
  /// A line that has been received whole, without its line break.
  std::optional<std::string> take_line();
  /// Waits for one. Nothing at the end of the stream.
  std::optional<std::string> read_line(const OnWait& on_wait = {});
  /// Returns false if the stream ends first.
  bool read(std::byte* destination, std::size_t bytes);

 private:
  int socket_;
  std::string received_;
  std::size_t searched_ = 0;  // of those bytes, for a line break
};

}  // namespace cubesim
