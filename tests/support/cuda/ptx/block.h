// Schedules the threads of a block.
//
// Threads run in groups, called paths: lanes of one warp that are at the same
// instruction. A path runs until it must wait, and splits where its lanes
// branch apart. Paths are also split at random and run in a random order, as
// warps are, so code that lacks a barrier between lanes or warps gives wrong
// results.

#ifndef FARHAND_TESTS_SUPPORT_CUDA_PTX_BLOCK_H_
#define FARHAND_TESTS_SUPPORT_CUDA_PTX_BLOCK_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "tests/support/cuda/ptx/instruction.h"
#include "tests/support/cuda/ptx/program.h"
#include "tests/support/cuda/ptx/random.h"

namespace farhand::internal::ptx {

class WarpScheduler {
 public:
  // `lanes` are those that exist. The references must outlive it.
  WarpScheduler(const Program& program, Warp warp, Lanes lanes, Random& random);

  // Runs until each lane has exited or waits at a block barrier. Fails on a bad
  // access, a trap, a deadlock or a loop that seems endless.
  absl::Status Run();

  // Null once every lane has exited.
  const Instruction* barrier() const {
    return live_ == 0 ? nullptr : &program_.code[waiting_[0].next];
  }
  void PassBarrier();

  const Warp& warp() const { return warp_; }
  Lanes live() const { return live_; }
  // Each lane counts, even where the instruction's guard leaves it out.
  int64_t instructions() const { return instructions_; }

 private:
  struct Path {
    uint32_t next;  // An index in the code.
    Lanes lanes;
  };

  void Resume(Path path);
  void Wait(Path path);
  absl::Status Follow(Path path);
  // Returns whether any lanes could go on.
  bool CompleteCollectives();
  // The lanes of `path` whose partners are all among `arrived`.
  Lanes ReadyLanes(Path path, Lanes arrived) const;

  const Program& program_;
  const Warp warp_;
  Random& random_;
  Lanes live_;
  std::vector<Path> runnable_;
  std::vector<Path> waiting_;  // No two are at the same instruction.
  int64_t instructions_ = 0;
};

// Runs the warps to their ends, taking them through each barrier together.
absl::Status RunWarps(std::span<WarpScheduler> warps, Random& random);

}  // namespace farhand::internal::ptx

#endif  // FARHAND_TESTS_SUPPORT_CUDA_PTX_BLOCK_H_
