#include "cubesim/tools/runner/line_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

namespace cubesim {

LineSocket::~LineSocket() { close(socket_); }

void LineSocket::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

bool LineSocket::receive() {
  std::array<char, 1 << 16> bytes;
  const ssize_t count = ::read(socket_, bytes.data(), bytes.size());
  if (count > 0) received_.append(bytes.data(), count);
  return count > 0 || (count < 0 && errno == EINTR);
}

std::optional<std::string> LineSocket::take_line() {
  const std::size_t end = received_.find('\n', searched_);
  searched_ = end == std::string::npos ? received_.size() : 0;
  if (end == std::string::npos) return std::nullopt;
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

std::optional<std::string> LineSocket::read_line(const OnWait& on_wait) {
  while (true) {
    if (on_wait) on_wait();
    if (auto line = take_line()) return line;
    pollfd watched{socket_, POLLIN, 0};
    if (poll(&watched, 1, on_wait ? kWaitInterval.count() : -1) > 0 && !receive())
      return std::nullopt;
  }
}

bool LineSocket::read(std::byte* destination, std::size_t bytes) {
  std::size_t done = received_.copy(reinterpret_cast<char*>(destination), bytes);
  received_.erase(0, done);
  searched_ = 0;
  while (done < bytes) {
    const ssize_t count = ::read(socket_, destination + done, bytes - done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    done += std::max<ssize_t>(count, 0);
  }
  return true;
}

}  // namespace cubesim
