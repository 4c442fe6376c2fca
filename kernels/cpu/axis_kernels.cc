#include <algorithm>
#include <cstring>
#include <utility>

#include "base/parallel_for.h"
#include "base/status_macros.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/cpu/map.h"
#include "kernels/cpu/simd.h"
#include "kernels/plans.h"
#include "kernels/reducers.h"
#include "kernels/sort_key.h"
#include "ops/op_def.h"

namespace farhand::internal::cpu {
namespace {

void ForEachLine(const KernelCall& call, const AxisPlan& plan,
                 absl::FunctionRef<void(const LoopNest::Offsets&)> visit) {
  if (plan.along.size == 0) return;
  ParallelFor(call.team, plan.lines.iterations(), GrainOf(plan.along.size),
              [&](int64_t begin, int64_t end) {
                plan.lines.ForEachIn(begin, end, visit);
              });
}

template <template <typename> class Reducer>
absl::Status Scan(const KernelCall& call) {
  const AxisPlan plan(call);
  VisitDType(call.outputs[0].dtype(), [&]<typename T>() {
    using Fold = Reducer<T>;
    // As the op's rule ensures.
    if constexpr (std::same_as<typename Fold::Result, T>) {
      const auto* const input =
          reinterpret_cast<const T*>(call.inputs[0]->data());
      auto* const output = reinterpret_cast<T*>(call.outputs[0].data());
      ForEachLine(call, plan, [&](const LoopNest::Offsets& line) {
        typename Fold::State state = Fold::Identity();
        const LoopNest::Loop along = plan.along;
        const T* const in = input + line[0];
        T* const out = output + line[1];
        // In stages, so that the inner loop need not look for a cancellation.
        for (int64_t i = 0; i < along.size && !call.team.IsCancelled();) {
          for (const int64_t end = std::min(i + kGrain, along.size); i < end;
               ++i) {
            state = Fold::Combine(
                state, Fold::Lift(Load(in + i * along.strides[0]), i));
            out[i * along.strides[1]] = Fold::Finish(state, i);
          }
        }
      });
    }
  });
  return absl::OkStatus();
}

// The team of normalizers.h, when one thread has the line.
struct Alone {
  static int64_t first() { return 0; }
  static int64_t step() { return 1; }
  static double Sum(double value) { return value; }
  static double Max(double value) { return value; }
};

// The same for a very long line, which it leaves once the op is cancelled.
struct AloneUntilCancelled : Alone {
  int64_t step() const { return team.IsCancelled() ? length : 1; }

  Team team;
  int64_t length;
};

template <typename T, typename Normalizer>
void Normalize(const KernelCall& call, const Normalizer& normalize) {
  const AxisPlan plan(call);
  T* const input = reinterpret_cast<T*>(call.inputs[0]->data());
  T* const output = reinterpret_cast<T*>(call.outputs[0].data());
  ForEachLine(call, plan, [&](const LoopNest::Offsets& line) {
    const normalizers::Line<T> in = {input + line[0], plan.along.strides[0]};
    const normalizers::Line<T> out = {output + line[1], plan.along.strides[1]};
    if (constexpr int64_t kVeryLong = 1 << 26; plan.along.size > kVeryLong)
      return normalize(AloneUntilCancelled{{}, call.team, plan.along.size}, in,
                       out, plan.along.size);
    if constexpr (simd::Lane<T> &&
                  std::same_as<Normalizer, normalizers::Softmax<T>>) {
      if (in.stride == 1 && out.stride == 1)
        return simd::Loops<T>::Get().softmax(in.data, out.data,
                                             plan.along.size);
    }
    normalize(Alone(), in, out, plan.along.size);
  });
}

absl::Status Softmax(const KernelCall& call) {
  VisitDType(call.outputs[0].dtype(), [&]<typename T>() {
    if constexpr (std::floating_point<Computed<T>>)
      Normalize<T>(call, normalizers::Softmax<T>());
  });
  return absl::OkStatus();
}

absl::Status LayerNorm(const KernelCall& call) {
  VisitDType(call.outputs[0].dtype(), [&]<typename T>() {
    if constexpr (std::floating_point<Computed<T>>)
      Normalize<T>(call, PlanLayerNorm<T>(call));
  });
  return absl::OkStatus();
}

absl::Status Search(const KernelCall& call) {
  const StridedTensor& values = *call.inputs[1];
  auto* const output = reinterpret_cast<int64_t*>(call.outputs[0].data());
  VisitDType(values.dtype(), [&]<typename T>() {
    if constexpr (!Complex<T>) {
      const SortedSearch<T> search = PlanSearch<T>(call);
      const auto* const data = reinterpret_cast<const T*>(values.data());
      const LoopNest nest(values.shape(), {ArrayRef::Of(values),
                                           ArrayRef::Of(call.outputs[0])});
      ParallelFor(call.team, nest.iterations(), kGrain,
                  [&](int64_t begin, int64_t end) {
                    nest.ForEachIn(begin, end,
                                   [&](const LoopNest::Offsets& at) {
                                     output[at[1]] = search(data[at[0]]);
                                   });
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
                {"softmax", Softmax},
                {"layer_norm", LayerNorm}});
}

}  // namespace farhand::internal::cpu
