#include "cubesim/sim/data/host_gemm.h"

#include <cblas.h>
#include <dlfcn.h>

#include <atomic>
#include <mutex>

#include "cubesim/sim/support/error.h"

namespace cubesim {
namespace {

std::atomic<int> wanted_threads = 0;

// Loading OpenBLAS starts a thread for each processor, which then spins for about 0.1 s. So it is
// loaded only by the runs that use it.
template <class Function>
Function* openblas(const char* name) {
  static void* const library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) refuse("verification needs OpenBLAS: install libopenblas0");
  return reinterpret_cast<Function*>(dlsym(library, name));
}

}  // namespace

void host_gemm(double* c, const double* a, const double* b, Index m, Index n, Index k) {
  // A small product takes less time than loading the library does.
  constexpr Index kWorthLoading = Index{1} << 20;
  if (m * n * k < kWorthLoading) {
    for (Index row = 0; row < m; ++row) {
      for (Index i = 0; i < k; ++i) {
        for (Index col = 0; col < n; ++col) c[row * n + col] += a[row * k + i] * b[i * n + col];
      }
    }
    return;
  }
  static auto* const dgemm = openblas<decltype(cblas_dgemm)>("cblas_dgemm");
  constexpr Index kWorthThreads = Index{1} << 27;
  static auto* const set_threads =
      openblas<decltype(openblas_set_num_threads)>("openblas_set_num_threads");
  static auto* const get_threads =
      openblas<decltype(openblas_get_num_threads)>("openblas_get_num_threads");
  // The setting is the whole process's, and NumPy may share it.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const int before = get_threads();
  const int threads = m * n * k < kWorthThreads ? 1 : wanted_threads.load();
  if (threads > 0) set_threads(threads);
  const auto size = [](Index extent) { return static_cast<blasint>(extent); };
  dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size(m), size(n), size(k), 1, a, size(k), b,
        size(n), 1, c, size(n));
  set_threads(before);
}

void set_host_gemm_threads(int threads) { wanted_threads = threads; }

}  // namespace cubesim
