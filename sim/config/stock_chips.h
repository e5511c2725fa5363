#pragma once

#include "cubesim/sim/support/embedded.h"

namespace cubesim {

/// The files of configs/chips, built into the library so that they work from any directory.
EmbeddedFiles stock_chips();

}  // namespace cubesim
