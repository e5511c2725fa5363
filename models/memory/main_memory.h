#pragma once

#include <tlm>

#include "cubesim/sim/support/index.h"

namespace cubesim {

/// The timing of what lies behind L2. Derive from it, and return it from
/// Device::Options::main_memory, to replace the stock HBM with a model of your own.
///
/// It is sent one non-blocking request for the lines that a transfer missed, and one for the lines
/// that it evicted. The address is that of the first line, the length is their total, and there is
/// no data: the bytes stay in the Device.
class MainMemory : public sc_core::sc_module {
 public:
  using sc_module::sc_module;
  virtual tlm::tlm_target_socket<>& socket() = 0;
};

}  // namespace cubesim
