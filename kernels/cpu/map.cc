#include "kernels/cpu/map.h"

#include <algorithm>
#include <cstdlib>

#include "absl/container/inlined_vector.h"
#include "base/parallel_for.h"

namespace farhand::internal::cpu {

namespace {

// An outer loop along which some array lies closer than along the inner, as it
// does in a transposition. Null if there is none.
const LoopNest::Loop* CloserLoop(const LoopNest& nest) {
  constexpr int64_t kFewest = 8;
  const LoopNest::Loop& inner = nest.inner();
  for (const LoopNest::Loop& loop : nest.loops()) {
    for (int i = 0; i < LoopNest::kMaxArrays; ++i) {
      if (std::abs(loop.strides[i]) == 1 &&
          std::abs(inner.strides[i]) >= kFewest && loop.size >= kFewest)
        return &loop;
    }
  }
  return nullptr;
}

// Covers the inner loop and `closer` in tiles, so that each line of the cache
// is used up while it is there.
void RunInTiles(
    const LoopNest& nest, const LoopNest::Loop& closer, Team team,
    absl::FunctionRef<void(const LoopNest::Offsets&, int64_t)> run) {
  constexpr int64_t kSide = 32;
  const LoopNest::Loop& inner = nest.inner();
  LoopNest others;
  for (const LoopNest::Loop& loop : nest.loops()) {
    if (&loop != &closer && &loop != &inner) others.Nest(loop);
  }
  const int64_t across = (inner.size + kSide - 1) / kSide;
  const int64_t tiles = across * ((closer.size + kSide - 1) / kSide);
  ParallelFor(
      team, others.iterations() * tiles, GrainOf(kSide * kSide),
      [&](int64_t tile, int64_t end) {
        for (; tile < end; ++tile) {
          const int64_t top = tile % tiles / across * kSide;
          const int64_t left = tile % across * kSide;
          const LoopNest::Offsets corner = others.OffsetsAt(tile / tiles);
          for (int64_t row = top; row < std::min(top + kSide, closer.size);
               ++row) {
            LoopNest::Offsets start = corner;
            for (int i = 0; i < LoopNest::kMaxArrays; ++i)
              start[i] += row * closer.strides[i] + left * inner.strides[i];
            run(start, std::min(kSide, inner.size - left));
          }
        }
      });
}

}  // namespace

void Map(absl::Span<const int64_t> shape, absl::Span<const ArrayRef> arrays,
         RowFunction row, Team team) {
  const LoopNest nest(shape, arrays);
  LoopNest::Offsets widths = {};
  for (size_t i = 0; i < arrays.size(); ++i)
    widths[i] = ByteWidth(arrays[i].dtype);
  const auto run = [&](const LoopNest::Offsets& offsets, int64_t size) {
    RowStarts starts = {};
    for (size_t i = 0; i < arrays.size(); ++i)
      starts[i] = arrays[i].data + offsets[i] * widths[i];
    row(starts, {size, nest.inner().strides});
  };
  if (const LoopNest::Loop* const closer = CloserLoop(nest))
    return RunInTiles(nest, *closer, team, run);
  ParallelFor(team, nest.iterations(), kGrain, [&](int64_t begin, int64_t end) {
    nest.ForEachRun(begin, end, run);
  });
}

void Map(const KernelCall& call, RowFunction row) {
  const StridedTensor& output = call.outputs[0];
  const auto lines_up = [&](const StridedTensor* input) {
    return input->shape() == output.shape() &&
           input->strides() == output.strides();
  };
  // For tiny tensors, planning the loops would cost more than running them.
  if (output.spec.elements() <= kGrain &&
      std::ranges::all_of(call.inputs, lines_up)) {
    RowStarts starts = {output.data()};
    std::ranges::transform(call.inputs, starts.begin() + 1,
                           &StridedTensor::data);
    row(starts, {output.spec.elements(), {1, 1, 1, 1}});
    return;
  }
  absl::InlinedVector<ArrayRef, LoopNest::kMaxArrays> arrays = {
      ArrayRef::Of(output)};
  for (const StridedTensor* input : call.inputs)
    arrays.push_back(ArrayRef::Broadcast(*input, output.shape()));
  Map(output.shape(), arrays, row, call.team);
}

}  // namespace farhand::internal::cpu
