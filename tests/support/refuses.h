#pragma once

#include <gmock/gmock.h>

#include "cubesim/sim/support/error.h"

namespace cubesim::testing {

/// Matches a callable that throws a RequestError whose message holds each of `parts`.
template <class... Parts>
auto Refuses(const Parts&... parts) {
  return ::testing::ThrowsMessage<RequestError>(::testing::AllOf(::testing::HasSubstr(parts)...));
}

}  // namespace cubesim::testing
