#pragma once

#include "cubesim/sim/api/kernel.h"

namespace cubesim::attention {

/// An attention whose parameters have all been chosen and checked.
struct Job {
  Index matrices;  // batch * heads
  Index seq_q;
  Index seq_kv;
  Index head_dim;
  bool causal;
  Index tile_q;
  Index tile_kv;
  Index cube_kv;      // keys in one product
  Index vector_rows;  // that a vector core works on at once
  Index slots;        // in each ring in GM; 0 for the chip's direct paths
  Index preload;      // steps that the scores run ahead of the values
  Global q{}, k{}, v{}, o{};
  ChannelPlan scores{};   // Q K^T, from the cube
  ChannelPlan weights{};  // their exponentials, to the cube
  ChannelPlan values{};   // weights * V, from the cube
};

/// The UB that run() takes on a vector core.
Index ub_bytes(const Job& job, DType dtype);
void run(const Job& job, Core& core);
void verify(const Job& job, Verifier& verifier);

}  // namespace cubesim::attention
