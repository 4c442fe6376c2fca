#include <algorithm>
#include <cstring>
#include <utility>

#include "base/status_macros.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/plans.h"
#include "kernels/reducers.h"
#include "kernels/sort_key.h"
#include "ops/op_def.h"

namespace farhand::internal::cpu {
namespace {

absl::Status CumulativeSum(const KernelCall& call) {
  if (call.outputs[0].spec.elements() == 0) return absl::OkStatus();
  const AxisPlan plan(call);
  VisitDType(call.outputs[0].dtype(), [&]<typename T>() {
    using Sum = reducers::Sum<T>;
    if constexpr (std::same_as<typename Sum::Result,
                               T>) {  // As the op's rule ensures.
      const auto* const input =
          reinterpret_cast<const T*>(call.inputs[0]->data());
      auto* const output = reinterpret_cast<T*>(call.outputs[0].data());
      plan.lines.ForEach([&](const LoopNest::Offsets& line) {
        typename Sum::State sum = Sum::Identity();
        for (int64_t i = 0; i < plan.along.size; ++i) {
          sum = Sum::Combine(
              sum,
              Sum::Lift(Load(input + line[0] + i * plan.along.strides[0]), i));
          output[line[1] + i * plan.along.strides[1]] = Sum::Finish(sum, i);
        }
      });
    }
  });
  return absl::OkStatus();
}

// A key and its index along the axis, which keeps equal keys in order.
using Ranked = std::pair<uint64_t, int64_t>;

template <bool kGivesIndices>
absl::Status Sort(const KernelCall& call) {
  if (call.outputs[0].spec.elements() == 0) return absl::OkStatus();
  const AxisPlan plan(call);
  const bool descending =
      FindScalarAttr<bool>(call.attrs, "descending").value_or(false);
  FARHAND_ASSIGN_OR_RETURN(
      const BufferPtr scratch,
      call.AllocateScratch(plan.along.size * int64_t{sizeof(Ranked)}));
  const absl::Span<Ranked> ranked(reinterpret_cast<Ranked*>(scratch->data()),
                                  plan.along.size);

  const StridedTensor& input = *call.inputs[0];
  const int64_t width = ByteWidth(input.dtype());
  const int64_t output_width = ByteWidth(call.outputs[0].dtype());
  plan.lines.ForEach([&](const LoopNest::Offsets& line) {
    const auto element = [&](int64_t i) {
      return input.data() + (line[0] + i * plan.along.strides[0]) * width;
    };
    VisitDType(input.dtype(), [&]<typename T>() {
      if constexpr (!Complex<T>) {
        for (int64_t i = 0; i < plan.along.size; ++i)
          ranked[i] = {
              SortKey(reinterpret_cast<const T*>(element(i)), descending), i};
      }
    });
    std::ranges::sort(ranked);
    for (int64_t i = 0; i < plan.along.size; ++i) {
      const void* const result =
          kGivesIndices ? static_cast<const void*>(&ranked[i].second)
                        : element(ranked[i].second);
      std::memcpy(call.outputs[0].data() +
                      (line[1] + i * plan.along.strides[1]) * output_width,
                  result, output_width);
    }
  });
  return absl::OkStatus();
}

}  // namespace

void AddAxisKernels(KernelTable& table) {
  table.insert({{"cumulative_sum", CumulativeSum},
                {"sort", Sort<false>},
                {"argsort", Sort<true>}});
}

}  // namespace farhand::internal::cpu
