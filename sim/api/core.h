#pragma once

#include <functional>

#include "cubesim/sim/api/buffer_map.h"
#include "cubesim/sim/api/vector_hazards.h"
#include "cubesim/sim/check/diagnostic.h"
#include "cubesim/sim/isa/instruction.h"

namespace cubesim {

/// Which cores a block of a kernel runs on.
enum class CoreMix : std::uint8_t {
  cube,    // one cube core
  vector,  // one vector core
  both,    // a cube core and its two vector cores; the kernel runs on all three
};

/// The mode registers when a kernel starts, and as it must leave them.
inline Modes initial_modes(const Chip& chip) {
  return {.overflow = chip.ieee_overflow ? Overflow::ieee : Overflow::saturate};
}

/// Thrown through a kernel to end it once the launch has failed. Do not catch it.
struct Stopped {};

/// What executes a core's instructions.
class Machine {
 public:
  /// The place for the next instruction of `pipe`, once its queue has room; null after a failure.
  virtual Instruction* enqueue(Pipe pipe) = 0;
  /// Returns once the scalar unit has run its own instructions; false after a failure.
  virtual bool settle() = 0;
  /// Keeps the scalar unit from issuing for this long.
  virtual void spend(Cycles cycles) = 0;
  virtual void report(Diagnostic diagnostic) = 0;
  /// Calls `look` with the start of a buffer, once what `pipe` has been given so far has run. The
  /// pointer is null when only timing is simulated. It takes no time and orders nothing.
  virtual void observe(Pipe pipe, Space buffer, std::function<void(const std::byte*)> look) = 0;

 protected:
  ~Machine() = default;
};

/// A kernel's handle on its core: one call for each hardware instruction. A call only queues its
/// instruction; pipes run side by side, and only flags and barriers order them.
class Core {
 public:
  struct Place {
    CoreKind kind;
    CoreMix mix;
    Index block;
    Index blocks;
    int sub_block;
    Index rank = 0;
    Index ranks = 1;
  };
  Core(Machine& machine, const Chip& chip, BufferMap& buffers, const Place& place)
      : machine_(machine),
        chip_(chip),
        buffers_(buffers),
        place_(place),
        modes_(initial_modes(chip)) {}
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  const Chip& chip() const { return chip_; }
  CoreKind kind() const { return place_.kind; }
  CoreMix mix() const { return place_.mix; }
  /// Which of the launch's blocks this is.
  Index block() const { return place_.block; }
  Index blocks() const { return place_.blocks; }
  /// Which of its block's two vector cores this is, in a launch on both kinds.
  int sub_block() const { return place_.sub_block; }
  /// Which of the launch's chips this is on. Each runs all the blocks.
  Index rank() const { return place_.rank; }
  Index ranks() const { return place_.ranks; }

  void copy(const BlockCopy& op, Where where = {}) { transfer(op, where); }
  void padded_copy(const PaddedCopy& op, Where where = {}) { transfer(op, where); }
  void nd_to_nz(const NdToNz& op, Where where = {}) { issue(Pipe::MTE2, op, where); }
  void fill(const Fill& op, Where where = {}) {
    issue(op.dst.space == L1 ? Pipe::MTE2 : Pipe::MTE1, op, where);
  }
  void load_2d(const Load2d& op, Where where = {}) { transfer(op, where); }
  void load_2d_v2(const Load2dV2& op, Where where = {}) { issue(Pipe::MTE1, op, where); }
  void load_transposed(const LoadTransposed& op, Where where = {}) { issue(Pipe::MTE1, op, where); }
  void load_3d(const Img2col& op, Where where = {}) { issue(Pipe::MTE1, op, where); }
  void load_bias(const LoadBias& op, Where where = {}) { issue(Pipe::MTE1, op, where); }
  void load_quant(const LoadQuant& op, Where where = {}) { issue(Pipe::FIX, op, where); }
  void mmad(const Mmad& op, Where where = {}) { issue(Pipe::M, op, where); }
  void fixpipe(const Fixpipe& op, Where where = {}) { issue(Pipe::FIX, op, where); }

  /// These six work on the lanes of the mask register.
  void vector(const VectorOp& op, Where where = {}) { masked(op, where); }
  void cast(const Cast& op, Where where = {}) { masked(op, where); }
  void compare(const Compare& op, Where where = {}) { masked(op, where); }
  void select(const Select& op, Where where = {}) { masked(op, where); }
  void reduce(const Reduce& op, Where where = {}) { masked(op, where); }
  void gather(const Gather& op, Where where = {}) { masked(op, where); }
  void broadcast(const Broadcast& op, Where where = {}) { issue(Pipe::V, op, where); }
  void transpose(const Transpose& op, Where where = {}) { issue(Pipe::V, op, where); }
  void scatter_transpose(const ScatterTranspose& op, Where where = {}) {
    issue(Pipe::V, op, where);
  }
  void set_mask(const Mask& mask, Where where = {});
  const Mask& mask() const { return mask_; }

  /// One element of UB or GM, through the scalar unit. To see what another pipe wrote, first wait
  /// for a flag from it to S.
  double read(const Address& src, DType dtype, Where where = {});
  void write(const Address& dst, DType dtype, double value, Where where = {});

  /// A flag between two pipes that no ring and no earlier call has.
  Flag new_flag(Pipe from, Pipe to, Where where = {}) {
    return buffers_.take_flag(from, to, "new_flag", where);
  }
  /// The same for an id between cores, apart from those of channels. Every core of a block must ask
  /// in the same order.
  int new_cross_id(Where where = {}) { return buffers_.take_cross_id("new_cross_id", where); }

  void set_flag(const Flag& flag, Where where = {}) { issue(flag.from, SetFlag{flag}, where); }
  void wait_flag(const Flag& flag, Where where = {}) { issue(flag.to, WaitFlag{flag}, where); }
  /// A set and its wait: what `to` is given next follows what `from` has been given so far.
  void sync(const Flag& flag, Where where = {});
  void barrier(Pipe pipe, Where where = {}) {
    if (pipe == Pipe::V) hazards_.clear();
    issue(pipe, Barrier{pipe}, where);
  }
  void barrier_all(Where where = {}) { issue(Pipe::S, BarrierAll{}, where); }
  void cross_set(const CrossSet& op, Where where = {}) { issue(op.pipe, op, where); }
  void cross_wait(const CrossWait& op, Where where = {});
  /// Tells the same core of a chip that the work given to `pipe` so far has finished.
  void signal(Index rank, Pipe pipe, int id = 0, Where where = {});
  /// Holds the scalar unit until that chip's next such signal has arrived.
  void wait_signal(Index rank, int id = 0, Where where = {});
  /// Waits until every core of the chip has finished its work so far. It uses cross-core ids
  /// 11 to 14.
  void sync_all_cores(Where where = {});

  /// Turns later writes to GM into updates. Turn it off again before the kernel ends.
  void set_atomic(Atomic atomic, DType dtype = DType::fp32, Where where = {});
  void set_hf32(Hf32 mode, Where where = {});
  void set_overflow(Overflow overflow, Where where = {});

  /// Ends the launch as the chip would on an illegal instruction.
  [[noreturn]] void fail(const std::string& reason, Where where = {});

  // For the tile layer.
  /// The scalar unit works out the addresses and fields for one operation on the cube's tiles.
  void prepare_tile_operation() { machine_.spend(chip_.scalar.tile_cycles); }
  BufferMap& buffers() { return buffers_; }
  VectorHazards& hazards() { return hazards_; }
  Machine& machine() { return machine_; }
  /// Returns false instead of throwing once the launch has failed, as destructors need.
  template <class T>
  bool try_issue(Pipe pipe, const T& op, Where where) {
    Instruction* instruction = machine_.enqueue(pipe);
    if (instruction == nullptr) return false;
    instruction->op.emplace<T>(op);
    instruction->modes = modes_;
    instruction->where = where;
    return pipe != Pipe::S || machine_.settle();
  }

 private:
  template <class T>
  void issue(Pipe pipe, const T& op, Where where) {
    if (!try_issue(pipe, op, where)) throw Stopped{};
  }
  template <class T>
  void masked(T op, Where where) {
    op.mask = mask_;
    issue(Pipe::V, op, where);
  }
  template <class T>
  void transfer(const T& op, Where where) {
    issue(pipe_between(op.src.space, op.dst.space), op, where);
  }

  int checked_rank(Index rank, Where where);

  Machine& machine_;
  const Chip& chip_;
  BufferMap& buffers_;
  Place place_;
  Modes modes_;
  Mask mask_;
  VectorHazards hazards_;
};

}  // namespace cubesim
