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
  const StridedTensor& output = call.outputs[0];
  const auto* const bins = reinterpret_cast<const T*>(input.data());
  auto* const totals = reinterpret_cast<Total*>(output.data());
  std::fill_n(totals, output.shape()[0], 0);
  absl::Status status;
  const auto add = [&](int64_t i, int64_t end) {
    if (!status.ok()) return;
    // Local, so that the compiler knows that a store to a bin changes neither.
    const int64_t stride = input.strides()[0];
    const int64_t length = output.shape()[0];
#pragma GCC unroll 4
    for (; i < end; ++i) {
      const auto bin = Convert<int64_t>(bins[i * stride]);
      if (static_cast<uint64_t>(bin) >= static_cast<uint64_t>(length))
        return status.Update(BadBin(bin, length));
      totals[bin] += weight_of(i);
    }
  };
  ParallelFor(call.team.WithoutHelpers(), input.shape()[0], kGrain, add);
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
