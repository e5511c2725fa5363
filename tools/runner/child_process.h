#pragma once

#include <sys/types.h>

#include "cubesim/tools/runner/line_socket.h"

namespace cubesim {

/// A fork of this process, and a socket to it. It ends with this object, or with the thread that
/// made it; Ctrl-C is left to the parent.
class ChildProcess {
 public:
  /// The child's end has this descriptor.
  static constexpr int kSocket = 3;

  explicit ChildProcess(const std::function<void(LineSocket& parent)>& work);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { stop(); }

  /// Kills it, unless it has ended. Returns how it ended, as in "exited with status 1".
  std::string stop();

 private:
  int start(const std::function<void(LineSocket&)>& work);
  pid_t pid_ = -1;

 public:
  LineSocket socket;
};

}  // namespace cubesim
