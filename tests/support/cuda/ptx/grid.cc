#include "tests/support/cuda/ptx/grid.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "tests/support/cuda/ptx/block.h"
#include "tests/support/cuda/ptx/random.h"

namespace farhand::internal::ptx {
namespace {

Extent Coordinates(uint32_t index, const Extent& extent) {
  if (index < extent[0]) return {index, 0, 0};
  return {index % extent[0], index / extent[0] % extent[1],
          index / extent[0] / extent[1]};
}

// Kept between launches, since clearing it would take longer than most do.
std::span<Register> RegisterFile(size_t count) {
  thread_local std::vector<Register> registers;
  if (registers.size() < count) registers.resize(count);
  return {registers.data(), count};
}

class Grid {
 public:
  Grid(const Program& program, const Launch& launch, Layout layout,
       uint64_t dynamic_shared_address, GlobalMemory& global)
      : program_(program),
        launch_(launch),
        threads_(static_cast<int>(Volume(launch.block))),
        warps_((threads_ + kWarpSize - 1) / kWarpSize),
        resident_warps_(program.has_block_barrier ? warps_ : 1),
        registers_(
            RegisterFile(size_t{program.register_count} * resident_warps_)),
        memory_(std::move(layout), threads_, global),
        random_(launch.seed) {
    for (int slot = 0; slot < resident_warps_; ++slot) {
      Register* const registers = RegistersIn(slot);
      SetLaunchRegisters(registers);
      if (program.dynamic_shared)
        registers[*program.dynamic_shared].fill(dynamic_shared_address);
    }
  }

  absl::StatusOr<int64_t> Run() {
    std::vector<uint64_t> blocks = random_.Order(Volume(launch_.grid));
    if (program_.may_wait_for_earlier_blocks) std::ranges::sort(blocks);
    for (const uint64_t block : blocks) {
      if (const absl::Status status = RunBlock(block); !status.ok())
        return absl::InternalError(
            absl::StrCat("block ", block, ": ", status.message()));
    }
    return instructions_;
  }

 private:
  absl::Status RunBlock(uint64_t block) {
    memory_.StartBlock(static_cast<std::byte>(random_.Next() | 0x40));
    const Extent position = Coordinates(block, launch_.grid);
    std::vector<WarpScheduler> resident;
    resident.reserve(resident_warps_);
    for (const uint64_t warp : random_.Order(warps_)) {
      resident.push_back(StartWarp(position, static_cast<int>(warp),
                                   RegistersIn(resident.size())));
      if (std::ssize(resident) < resident_warps_) continue;
      FARHAND_RETURN_IF_ERROR(RunWarps(resident, random_));
      for (const WarpScheduler& finished : resident)
        instructions_ += finished.instructions();
      resident.clear();
    }
    return absl::OkStatus();
  }

  WarpScheduler StartWarp(const Extent& block, int warp, Register* registers) {
    const int first = warp * kWarpSize;
    for (int axis = 0; axis < 3; ++axis)
      registers[kBlockX + axis].fill(block[axis]);
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const Extent thread = Coordinates(first + lane, launch_.block);
      for (int axis = 0; axis < 3; ++axis)
        registers[kThreadX + axis][lane] = thread[axis];
    }
    const int missing = std::max(0, first + kWarpSize - threads_);
    return {
        program_, {registers, &memory_, first}, ~Lanes{0} >> missing, random_};
  }

  // Those that are the same for every warp.
  void SetLaunchRegisters(Register* registers) const {
    for (const auto& [id, value] : program_.constants)
      registers[id].fill(value);
    for (int axis = 0; axis < 3; ++axis) {
      registers[kBlockSizeX + axis].fill(launch_.block[axis]);
      registers[kGridSizeX + axis].fill(launch_.grid[axis]);
    }
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const uint64_t self = uint64_t{1} << lane;
      const uint64_t below = self - 1;
      registers[kLaneId][lane] = lane;
      registers[kLanesEqual][lane] = self;
      registers[kLanesBelow][lane] = below;
      registers[kLanesUpTo][lane] = below | self;
      registers[kLanesAbove][lane] = ~(below | self);
      registers[kLanesFrom][lane] = ~below;
    }
  }

  Register* RegistersIn(size_t slot) const {
    return &registers_[slot * program_.register_count];
  }

  const Program& program_;
  const Launch& launch_;
  const int threads_;
  const int warps_;
  // Without barriers, each warp runs to its end, and leaves its registers to
  // the next.
  const int resident_warps_;
  const std::span<Register> registers_;
  Memory memory_;
  Random random_;
  int64_t instructions_ = 0;
};

}  // namespace

std::vector<std::byte> PackArguments(const Program& program,
                                     const void* const* arguments) {
  std::vector<std::byte> packed(program.layout.parameters.size());
  for (const auto& [offset, bytes] : program.parameters)
    std::memcpy(&packed[offset], *arguments++, bytes);
  return packed;
}

absl::StatusOr<int64_t> RunGrid(const Program& program, const Launch& launch,
                                GlobalMemory& global) {
  Layout layout = program.layout;
  layout.parameter_bytes = launch.arguments;
  const uint64_t dynamic_shared =
      layout.shared.Add(launch.dynamic_shared_bytes, /*alignment=*/16);
  return Grid(program, launch, std::move(layout), dynamic_shared, global).Run();
}

}  // namespace farhand::internal::ptx
