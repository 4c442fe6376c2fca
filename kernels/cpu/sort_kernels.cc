// sort, argsort and top_k, through Highway's vectorized quicksort.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "base/parallel_for.h"
#include "base/status_macros.h"
#include "hwy/contrib/sort/vqsort.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/cpu/map.h"
#include "kernels/plans.h"
#include "kernels/scratch.h"
#include "kernels/sort_key.h"

namespace farhand::internal::cpu {
namespace {

// Cuts a long array at its median for as long as there are threads for both
// halves, or it would take too long to notice that the op is cancelled.
template <typename Key, typename Order>
void SortKeys(Key* keys, int64_t size, Order order, Team team, int threads) {
  constexpr int64_t kLongestUncut = 1 << 24;
  if (size < (threads < 2 ? kLongestUncut : 4 * kGrain))
    return hwy::VQSort(keys, size, order);
  const int64_t half = (size + 1) / 2;
  hwy::VQSelect(keys, size, half, order);
  ParallelFor(team, size, half, [&](int64_t begin, int64_t end) {
    SortKeys(keys + begin, end - begin, order, team, (threads + 1) / 2);
  });
}

// A sort key in the high half and its index along the axis in the low, which
// keeps equal keys in order.
using Ranked = hwy::uint128_t;

// Puts the first `count` of each line, in order, into either or both outputs.
class Sorter {
 public:
  Sorter(const KernelCall& call, bool descending, const StridedTensor* values,
         const StridedTensor* indices)
      : call_(call),
        plan_(call),
        input_(*call.inputs[0]),
        descending_(descending),
        values_(values),
        indices_(indices) {}

  absl::Status Run() const {
    if (call_.outputs[0].spec.elements() == 0) return absl::OkStatus();
    const int64_t lines = plan_.lines.iterations();
    const int64_t length = plan_.along.size;
    const int64_t lanes = SortLanes(lines, length);
    const int64_t grain =
        std::max((lines + lanes - 1) / lanes, GrainOf(length));
    FARHAND_ASSIGN_OR_RETURN(
        const BufferPtr scratch,
        call_.AllocateScratch(lanes * length * int64_t{sizeof(Ranked)}));
    const int threads = lanes == 1 ? call_.team.size() : 1;
    ParallelFor(call_.team, lines, grain, [&](int64_t begin, int64_t end) {
      Ranked* const ranked =
          reinterpret_cast<Ranked*>(scratch->data()) + begin / grain * length;
      plan_.lines.ForEachIn(
          begin, end,
          [&](const LoopNest::Offsets& line) {
            SortLine(line, ranked, threads);
          },
          call_.team.cancelled);
    });
    return absl::OkStatus();
  }

 private:
  void SortLine(const LoopNest::Offsets& line, Ranked* ranked,
                int threads) const {
    const int64_t length = plan_.along.size;
    bool done = false;
    VisitDType(input_.dtype(), [&]<typename T>() {
      const T* const first =
          reinterpret_cast<const T*>(input_.data()) + line[0];
      if constexpr (std::is_arithmetic_v<T> && sizeof(T) > 1)
        done = TrySortValues(first, line[1], threads);
      if constexpr (!Complex<T>) {
        ParallelFor(
            call_.team, done ? 0 : length, kGrain, [&](int64_t i, int64_t end) {
              for (; i < end; ++i)
                ranked[i] = {
                    static_cast<uint64_t>(i),
                    SortKey(first + i * plan_.along.strides[0], descending_)};
            });
      }
    });
    if (done || call_.team.IsCancelled()) return;
    const int64_t count =
        call_.outputs[0].spec.elements() / plan_.lines.iterations();
    if (count < length)
      hwy::VQSelect(ranked, length, count, hwy::SortAscending());
    SortKeys(ranked, count, hwy::SortAscending(), call_.team, threads);

    const int64_t width = ByteWidth(input_.dtype());
    ParallelFor(call_.team, count, kGrain, [&](int64_t i, int64_t end) {
      for (; i < end; ++i) {
        const auto index = static_cast<int64_t>(ranked[i].lo);
        const int64_t place = line[1] + i * plan_.along.strides[1];
        if (indices_ != nullptr)
          reinterpret_cast<int64_t*>(indices_->data())[place] = index;
        if (values_ != nullptr)
          std::memcpy(values_->data() + place * width,
                      input_.data() +
                          (line[0] + index * plan_.along.strides[0]) * width,
                      width);
      }
    });
  }

  // Sorts in the output itself, unless the order of equals would show: NaNs and
  // the two zeros differ in their bits.
  template <typename T>
  bool TrySortValues(const T* first, int64_t place, int threads) const {
    if (indices_ != nullptr || plan_.along.strides[1] != 1) return false;
    T* const keys = reinterpret_cast<T*>(values_->data()) + place;
    const int64_t length = plan_.along.size;
    int telling = 0;
    ParallelFor(call_.team.WithoutHelpers(), length, kGrain,
                [&](int64_t i, int64_t end) {
                  int found = 0;
                  for (const int64_t stride = plan_.along.strides[0]; i < end;
                       ++i) {
                    const T key = keys[i] = first[i * stride];
                    if constexpr (std::floating_point<T>)
                      found |= (key != key) | ((key == 0) & std::signbit(key));
                  }
                  telling |= found;
                });
    if (telling != 0 || call_.team.IsCancelled()) return false;
    descending_
        ? SortKeys(keys, length, hwy::SortDescending(), call_.team, threads)
        : SortKeys(keys, length, hwy::SortAscending(), call_.team, threads);
    return true;
  }

  const KernelCall& call_;
  const AxisPlan plan_;
  const StridedTensor& input_;
  const bool descending_;
  const StridedTensor* const values_;
  const StridedTensor* const indices_;
};

bool IsDescending(const KernelCall& call) {
  return FindScalarAttr<bool>(call.attrs, "descending").value_or(false);
}

absl::Status Sort(const KernelCall& call) {
  return Sorter(call, IsDescending(call), &call.outputs.front(), nullptr).Run();
}

absl::Status ArgSort(const KernelCall& call) {
  return Sorter(call, IsDescending(call), nullptr, &call.outputs.front()).Run();
}

absl::Status TopK(const KernelCall& call) {
  return Sorter(call, /*descending=*/true, &call.outputs.front(),
                &call.outputs.back())
      .Run();
}

}  // namespace

void AddSortKernels(KernelTable& table) {
  table.insert({{"sort", Sort}, {"argsort", ArgSort}, {"top_k", TopK}});
}

}  // namespace farhand::internal::cpu
