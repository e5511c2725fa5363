#pragma once

#include "cubesim/sim/support/index.h"

namespace cubesim {

/// c (m x n) += a (m x k) * b (k x n), dense and row-major, by the host's BLAS. For references.
void host_gemm(double* c, const double* a, const double* b, Index m, Index n, Index k);

/// How many threads host_gemm may use for large products, in the whole process.
void set_host_gemm_threads(int threads);

}  // namespace cubesim
