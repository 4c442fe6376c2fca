// Kernels that move elements without computing on them.

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "base/parallel_for.h"
#include "base/status_macros.h"
#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "kernels/cpu/copy.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/plans.h"
#include "ops/op_def.h"
#include "tensor/view.h"

namespace farhand::internal::cpu {
namespace {

absl::Status Fill(const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  ElementBytes element =
      ScalarAsElement(*FindAttr<Scalar>(call.attrs, "value"), output.dtype());
  const RowFunction copy = CopyRow(output.dtype(), output.dtype());
  ParallelFor(call.team, output.spec.elements(), kGrain,
              [&](int64_t begin, int64_t end) {
                copy({output.data() + begin * ByteWidth(output.dtype()),
                      element.data()},
                     {end - begin, {1, 0}});
              });
  return absl::OkStatus();
}

// Writes the input's elements in row-major order, as the output's dtype.
absl::Status Pack(const KernelCall& call) {
  const StridedTensor& input = *call.inputs[0];
  const StridedTensor& output = call.outputs[0];
  Copy(input.shape(),
       {output.data(), output.dtype(), RowMajorStrides(input.shape())},
       ArrayRef::Of(input), call.team);
  return absl::OkStatus();
}

// A memcpy() that spares reading the destination's memory first.
void CopyPastCache(uint8_t* to, const uint8_t* from, size_t size) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr hn::Full128<uint8_t> kBlock;
  constexpr size_t kBlockBytes = hn::MaxLanes(kBlock);
  size_t done = std::min(size, -reinterpret_cast<uintptr_t>(to) % kBlockBytes);
  std::memcpy(to, from, done);
  for (; done + kBlockBytes <= size; done += kBlockBytes)
    hn::Stream(hn::LoadU(kBlock, from + done), kBlock, to + done);
  hwy::FlushStream();
  std::memcpy(to + done, from + done, size - done);
}

absl::Status Concat(const KernelCall& call) {
  const bool outgrows_cache = call.outputs[0].spec.bytes() >= 32 << 20;
  return ForEachConcatPart(
      call, [&](const StridedTensor& part, const ArrayRef& place) {
        if (!outgrows_cache || !part.IsRowMajor() ||
            !IsRowMajor(part.shape(), place.strides)) {
          Copy(part.shape(), place, ArrayRef::Of(part), call.team);
          return absl::OkStatus();
        }
        auto* const to = reinterpret_cast<uint8_t*>(place.data);
        const auto* const from = reinterpret_cast<const uint8_t*>(part.data());
        ParallelFor(call.team, part.spec.bytes(), 4 * kGrain,
                    [&](int64_t begin, int64_t end) {
                      CopyPastCache(to + begin, from + begin, end - begin);
                    });
        return absl::OkStatus();
      });
}

absl::Status CheckIndices(const GatherPlan& plan, const int64_t* indices,
                          Team team) {
  absl::Status status;
  plan.indices.ForEach(
      [&](const LoopNest::Offsets& at) {
        const int64_t index = indices[at[0]];
        if (status.ok() && (index < -plan.size || index >= plan.size))
          status = BadIndex(index, plan.size);
      },
      team.cancelled);
  return status;
}

// Walks the source and the indices, once for each slice that is picked.
LoopNest Picks(const GatherPlan& plan) {
  if (plan.inner.iterations() == 0) return plan.inner;
  LoopNest picks = plan.outer;
  for (const LoopNest::Loop& loop : plan.indices.loops())
    picks.Nest({loop.size, {0, loop.strides[0]}});
  return picks;
}

// Calls `row` with the source offset of each run of the plan's innermost loop,
// in the picks from `begin` up to `end`.
void ForEachPickedRow(const GatherPlan& plan, const int64_t* indices,
                      int64_t begin, int64_t end,
                      absl::FunctionRef<void(int64_t)> row) {
  Picks(plan).ForEachIn(begin, end, [&](const LoopNest::Offsets& at) {
    const int64_t index = indices[at[1]];
    const int64_t start =
        at[0] + (index < 0 ? index + plan.size : index) * plan.stride;
    plan.inner.ForEachRow(
        [&](const LoopNest::Offsets& inner) { row(start + inner[0]); });
  });
}

absl::Status Gather(const KernelCall& call) {
  const GatherPlan plan(*call.inputs[0], *call.inputs[1], call.attrs);
  const auto* const indices =
      reinterpret_cast<const int64_t*>(call.inputs[1]->data());
  FARHAND_RETURN_IF_ERROR(CheckIndices(plan, indices, call.team));

  const DType dtype = call.outputs[0].dtype();
  const int64_t width = ByteWidth(dtype);
  const RowFunction copy = CopyRow(dtype, dtype);
  const LoopNest::Loop run = {plan.inner.inner().size,
                              {1, plan.inner.inner().strides[0]}};
  std::byte* const source = call.inputs[0]->data();
  const int64_t slice = plan.inner.iterations();
  ParallelFor(
      call.team, Picks(plan).iterations(), GrainOf(slice),
      [&](int64_t begin, int64_t end) {
        std::byte* output = call.outputs[0].data() + begin * slice * width;
        ForEachPickedRow(plan, indices, begin, end, [&](int64_t offset) {
          copy({output, source + offset * width}, run);
          output += run.size * width;
        });
      });
  return absl::OkStatus();
}

absl::Status Scatter(const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  const GatherPlan plan(output, *call.inputs[2], call.attrs);
  const auto* const indices =
      reinterpret_cast<const int64_t*>(call.inputs[2]->data());
  FARHAND_RETURN_IF_ERROR(CheckIndices(plan, indices, call.team));
  if (!IsInPlace(call)) FARHAND_RETURN_IF_ERROR(Pack(call));

  const int64_t width = ByteWidth(output.dtype());
  const LoopNest updates = ScatterUpdates(call);
  int64_t next = 0;
  const auto write_row = [&](int64_t offset) {
    for (int64_t i = 0; i < plan.inner.inner().size && !call.team.IsCancelled();
         ++i) {
      std::memcpy(output.data() + (offset + i) * width,
                  call.inputs[1]->data() + updates.OffsetsAt(next++)[0] * width,
                  width);
    }
  };
  // In order, since the last of equal indices wins.
  ParallelFor(call.team.WithoutHelpers(), Picks(plan).iterations(),
              GrainOf(plan.inner.iterations()),
              [&](int64_t begin, int64_t end) {
                ForEachPickedRow(plan, indices, begin, end, write_row);
              });
  return absl::OkStatus();
}

// Whether each axis steps over all that the finer ones cover.
bool SurelyDistinct(const Shape& shape, const Strides& strides) {
  absl::InlinedVector<std::pair<int64_t, int64_t>, 4> axes;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] > 1) axes.emplace_back(std::abs(strides[i]), shape[i]);
  }
  std::ranges::sort(axes);
  int64_t covered = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= covered) return false;
    covered += stride * (size - 1);
  }
  return true;
}

absl::Status Assign(const KernelCall& call) {
  if (!IsInPlace(call)) FARHAND_RETURN_IF_ERROR(Pack(call));
  const AssignPlan plan(call);
  const bool shared = NumElements(plan.shape) > kGrain &&
                      SurelyDistinct(plan.shape, plan.to.strides);
  Copy(plan.shape, plan.to, plan.from,
       shared ? call.team : call.team.WithoutHelpers());
  return absl::OkStatus();
}

}  // namespace

void AddArrayKernels(KernelTable& table) {
  table.insert({{"fill", Fill},
                {"cast", Pack},
                {"contiguous", Pack},
                {"reshape", Pack},
                {"concat", Concat},
                {"gather", Gather},
                {"scatter", Scatter},
                {"assign", Assign}});
}

}  // namespace farhand::internal::cpu
