// The kernel of "_bincount". It adds in order, on one thread.

#include <algorithm>
#include <concepts>

#include "base/parallel_for.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/cpu/map.h"
#include "kernels/index_plans.h"

namespace farhand::internal::cpu {
namespace {

// Adds weight_of(i) to the bin that element i names.
template <typename T, typename WeightOf>
absl::Status AddToBins(const KernelCall& call, WeightOf weight_of) {
  using Total = decltype(weight_of(0));
  const StridedTensor& input = *call.inputs[0];
  const int64_t length = call.outputs[0].shape()[0];
  auto* const totals = reinterpret_cast<Total*>(call.outputs[0].data());
  std::fill_n(totals, length, 0);
  absl::Status status;
  // The copies tell the compiler that a store to a bin changes none of them.
  const auto add = [&status, weight_of, totals, length,
                    bins = reinterpret_cast<const T*>(input.data()),
                    stride = input.strides()[0]](int64_t i, int64_t end) {
    for (; i < end; ++i) {
      const auto bin = Convert<int64_t>(bins[i * stride]);
      if (bin < 0 || bin >= length) return status.Update(BadBin(bin, length));
      totals[bin] += weight_of(i);
    }
  };
  ParallelFor(call.team.WithoutHelpers(), input.shape()[0], kGrain,
              [&](int64_t begin, int64_t end) {
                const auto local = add;
                if (status.ok()) local(begin, end);
              });
  return status;
}

template <typename T>
absl::Status CountOrWeigh(const KernelCall& call) {
  if (call.inputs.size() == 1)
    return AddToBins<T>(call, [](int64_t /*i*/) { return int64_t{1}; });
  return AddToBins<T>(
      call, [weights = reinterpret_cast<const double*>(call.inputs[1]->data()),
             stride = call.inputs[1]->strides()[0]](int64_t i) {
        return weights[i * stride];
      });
}

absl::Status BinCount(const KernelCall& call) {
  absl::Status status;
  VisitDType(call.inputs[0]->dtype(), [&]<typename T>() {
    if constexpr (std::integral<T> && !std::same_as<T, bool>)
      status = CountOrWeigh<T>(call);
  });
  return status;
}

}  // namespace

void AddCountingKernels(KernelTable& table) {
  table.insert({"_bincount", BinCount});
}

}  // namespace farhand::internal::cpu
