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

// The team of normalizers.h, when one thread has the line. It leaves a long
// line unfinished once the op is cancelled.
class Alone {
 public:
  Alone(const Team& team, int64_t length) : team_(team), length_(length) {}

  int64_t length() const { return length_; }
  static double Sum(double value) { return value; }
  template <typename Value>
  static Value Max(Value value) {
    return value;
  }

  template <typename Line, typename Visit>
  void ForEach(Line in, Visit visit) const {
    ForEachIndex([&](int64_t i) { visit(in[i]); });
  }

  template <typename Line, typename Function, typename... Lines>
  void Map(Line out, Function function, Lines... in) const {
    ForEachIndex([&](int64_t i) { out.Set(i, function(in[i]...)); });
  }

 private:
  // In stages, so that the inner loop need not look for a cancellation.
  template <typename Visit>
  void ForEachIndex(Visit visit) const {
    for (int64_t i = 0; i < length_ && !team_.IsCancelled();) {
      for (const int64_t end = std::min(i + kGrain, length_); i < end; ++i)
        visit(i);
    }
  }

  const Team& team_;
  const int64_t length_;
};

template <typename T, typename Normalizer>
void Normalize(const KernelCall& call, const Normalizer& normalize) {
  const AxisPlan plan(call);
  T* const input = reinterpret_cast<T*>(call.inputs[0]->data());
  T* const output = reinterpret_cast<T*>(call.outputs[0].data());
  ForEachLine(call, plan, [&](const LoopNest::Offsets& line) {
    const normalizers::Line<T> in = {input + line[0], plan.along.strides[0]};
    const normalizers::Line<T> out = {output + line[1], plan.along.strides[1]};
    if constexpr (simd::Lane<T> &&
                  std::same_as<Normalizer, normalizers::Softmax<T>>) {
      // The vector loop cannot be cancelled.
      constexpr int64_t kVeryLong = 1 << 26;
      if (in.stride == 1 && out.stride == 1 && plan.along.size <= kVeryLong)
        return simd::Loops<T>::Get().softmax(in.data, out.data,
                                             plan.along.size);
    }
    normalize(Alone(call.team, plan.along.size), in, out);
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
