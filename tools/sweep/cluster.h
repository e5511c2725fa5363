#pragma once

// Sweeps on other machines. A relay (tools/python/cubesim/_relay.py) hands batches of points to
// Dask, and speaks JSON with this side, a message to a line:
//
//   to the relay    {"version", "study", "files"} first, and then one batch on each line
//   from the relay  ["slots", N], ["answer", TEXT] or ["error", TEXT]

#include "cubesim/sim/support/input_file.h"
#include "cubesim/tools/sweep/worker_pool.h"

namespace cubesim::sweep {

/// As WorkerPool::run(). `chips` are those that the points can name.
void run_on_cluster(LineSocket& relay, const Study& study, const std::vector<std::string>& chips,
                    const NextTask& next, const OnRow& done, const OnWait& on_wait);

/// On a worker: the answer to one batch. `files` says where the job's files are on this machine.
std::string run_batch(const std::string& study, const StandIns::Paths& files,
                      const std::string& batch);

}  // namespace cubesim::sweep
