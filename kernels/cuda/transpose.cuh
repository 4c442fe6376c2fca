// Copies between arrays that are contiguous along different axes. A block takes
// a square tile through shared memory, so that a warp both reads and writes
// neighbouring elements.

#ifndef FARHAND_KERNELS_CUDA_TRANSPOSE_CUH_
#define FARHAND_KERNELS_CUDA_TRANSPOSE_CUH_

#include <algorithm>
#include <cstdint>
#include <optional>

#include "kernels/cuda/grid.cuh"

namespace farhand::internal::cuda {

// A batch of matrices, whose rows are contiguous in the destination and whose
// columns are contiguous in the source.
struct Transposition {
  // `nest` walks the destination and the source. There is none if the tiles
  // would be mostly empty.
  static std::optional<Transposition> Of(const LoopNest& nest) {
    constexpr int64_t kShortestSide = 16;
    const LoopNest::Loop& along_row = nest.inner();
    const auto loops = nest.loops().first(nest.loops().size() - 1);
    const auto down_column =
        std::ranges::find_if(loops, [](const LoopNest::Loop& loop) {
          return loop.strides[1] == 1 && loop.size >= kShortestSide;
        });
    if (down_column == loops.end() || along_row.size < kShortestSide ||
        along_row.strides[0] != 1 || std::abs(along_row.strides[1]) <= 1)
      return std::nullopt;
    LoopNest matrices;
    for (const LoopNest::Loop& loop : loops) {
      if (&loop != &*down_column) matrices.Nest(loop);
    }
    return Transposition{Loops<2>(matrices), down_column->size, along_row.size,
                         down_column->strides[0], along_row.strides[1]};
  }

  Loops<2> matrices;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;     // In the destination.
  int64_t column_stride;  // In the source.
};

template <typename Bits>
inline constexpr int kTileSide = sizeof(Bits) <= 4 ? 64 : 32;

template <typename Bits>
__global__ void TransposeTiles(const __grid_constant__ Transposition work,
                               int64_t tiles, int64_t across, Divider by_across,
                               int64_t down, Divider by_down, Bits* to,
                               const Bits* from) {
  constexpr int kSide = kTileSide<Bits>;
  constexpr int kStep = kBlockThreads / kSide;
  // The padding puts the elements of a row in different banks.
  __shared__ Bits tile[kSide][kSide + (sizeof(Bits) + 3) / sizeof(Bits)];
  const int near = threadIdx.x % kSide;
  const int far = threadIdx.x / kSide;
#pragma unroll 1
  for (int64_t index = blockIdx.x; index < tiles; index += gridDim.x) {
    const int64_t band = by_across.Divide(index);
    const int64_t matrix = by_down.Divide(band);
    const int64_t top = (band - matrix * down) * kSide;
    const int64_t left = (index - band * across) * kSide;
    const auto height = static_cast<int>(min(work.rows - top, int64_t{kSide}));
    const auto width =
        static_cast<int>(min(work.columns - left, int64_t{kSide}));
    const auto at = work.matrices.At(matrix);

    // Threads past an edge read it again, as a branch would delay the next
    // load.
    const Bits* const source =
        from + at[1] + top + left * work.column_stride + min(near, height - 1);
    Bits loaded[kSide / kStep];
#pragma unroll
    for (int i = 0; i < kSide / kStep; ++i)
      loaded[i] = source[min(far + i * kStep, width - 1) * work.column_stride];
#pragma unroll
    for (int i = 0; i < kSide / kStep; ++i)
      tile[far + i * kStep][near] = loaded[i];
    __syncthreads();

    Bits* const destination = to + at[0] + top * work.row_stride + left + near;
#pragma unroll
    for (int i = 0; i < kSide / kStep; ++i) {
      const int row = far + i * kStep;
      if (row < height && near < width)
        destination[row * work.row_stride] = tile[near][row];
    }
    __syncthreads();  // Before the tile is written again.
  }
}

template <typename Bits>
absl::Status Transpose(const Transposition& work, Bits* to, const Bits* from,
                       cudaStream_t stream) {
  const int64_t across = CeilDiv(work.columns, kTileSide<Bits>);
  const int64_t down = CeilDiv(work.rows, kTileSide<Bits>);
  const int64_t tiles = work.matrices.iterations * down * across;
  return LaunchBlocks(TransposeTiles<Bits>, tiles, kBlockThreads, stream, work,
                      tiles, across, Divider(across), down, Divider(down), to,
                      from);
}

}  // namespace farhand::internal::cuda

#endif  // FARHAND_KERNELS_CUDA_TRANSPOSE_CUH_
