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

template <template <typename> class Reducer>
absl::Status Scan(const KernelCall& call) {
  if (call.outputs[0].spec.elements() == 0) return absl::OkStatus();
  const AxisPlan plan(call);
  VisitDType(call.outputs[0].dtype(), [&]<typename T>() {
    using Fold = Reducer<T>;
    // As the op's rule ensures.
    if constexpr (std::same_as<typename Fold::Result, T>) {
      const auto* const input =
          reinterpret_cast<const T*>(call.inputs[0]->data());
      auto* const output = reinterpret_cast<T*>(call.outputs[0].data());
      plan.lines.ForEach([&](const LoopNest::Offsets& line) {
        typename Fold::State state = Fold::Identity();
        for (int64_t i = 0; i < plan.along.size; ++i) {
          state = Fold::Combine(
              state,
              Fold::Lift(Load(input + line[0] + i * plan.along.strides[0]), i));
          output[line[1] + i * plan.along.strides[1]] = Fold::Finish(state, i);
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

absl::Status Search(const KernelCall& call) {
  const StridedTensor& values = *call.inputs[1];
  auto* output = reinterpret_cast<int64_t*>(call.outputs[0].data());
  VisitDType(values.dtype(), [&]<typename T>() {
    if constexpr (!Complex<T>) {
      const SortedSearch<T> search = PlanSearch<T>(call);
      const auto* const data = reinterpret_cast<const T*>(values.data());
      LoopNest(values.shape(), {ArrayRef::Of(values)})
          .ForEach([&](const LoopNest::Offsets& at) {
            *output++ = search(data[at[0]]);
          });
    }
  });
  return absl::OkStatus();
}

}  // namespace

void AddAxisKernels(KernelTable& table) {
  table.insert({{"cumulative_sum", Scan<reducers::Sum>},
                {"cumulative_prod", Scan<reducers::Prod>},
                {"searchsorted", Search},
                {"sort", Sort<false>},
                {"argsort", Sort<true>}});
}

}  // namespace farhand::internal::cpu
