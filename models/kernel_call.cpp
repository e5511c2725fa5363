#include "cubesim/models/kernel_call.h"

#include "cubesim/sim/support/crash_trap.h"

namespace cubesim {

std::optional<Diagnostic> call_kernel(std::string_view part, const std::function<void()>& code) {
  using Kind = Diagnostic::Kind;
  try {
    if (const auto death = CrashTrap::run(code))
      return Diagnostic(Kind::crash, fmt::format("the kernel's {} {}", part, *death));
    return std::nullopt;
  } catch (const RequestError&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return Diagnostic(Kind::exception,
                      fmt::format("the kernel's {} threw \"{}\"", part, error.what()));
  } catch (...) {
    return Diagnostic(Kind::exception, fmt::format("the kernel's {} threw an exception", part));
  }
}

}  // namespace cubesim
