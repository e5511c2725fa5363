#include "cubesim/sim/data/host_gemm.h"

#include <cblas.h>

namespace cubesim {

void host_gemm(double* c, const double* a, const double* b, Index m, Index n, Index k) {
  const auto size = [](Index extent) { return static_cast<blasint>(extent); };
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size(m), size(n), size(k), 1, a, size(k),
              b, size(n), 1, c, size(n));
}

void set_host_gemm_threads(int threads) { openblas_set_num_threads(threads); }

}  // namespace cubesim
