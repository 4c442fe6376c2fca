// Collectives: calls that combine or share tensors across devices.
//
// Each returns at once, with one result for each input, on that input's device.
// The data goes straight from worker to worker. The inputs must have one dtype
// and belong to one session, and several may be on one worker or device.
//
// A mistake in the call is returned, and nothing is issued. Any other error
// shows in the results: a failed input fails them all, and a lost worker fails
// all that still need data from it.

#ifndef FARHAND_CLIENT_COLLECTIVES_H_
#define FARHAND_CLIENT_COLLECTIVES_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/tensor.h"

namespace farhand {

// How the elements at one position are combined. The result keeps their dtype,
// so integers wrap, and kMean takes only floating-point and complex numbers.
enum class ReduceOp : uint8_t { kSum, kMean, kProd, kMax, kMin };

// Each result is the reduction of `tensors`, which must have one shape. All
// results have the same bits.
absl::StatusOr<std::vector<Tensor>> AllReduce(absl::Span<const Tensor> tensors,
                                              ReduceOp op = ReduceOp::kSum);

// Cuts that reduction along `axis`, and result i is part i. If the parts cannot
// be equal, the first ones are longer by 1.
absl::StatusOr<std::vector<Tensor>> ReduceScatter(
    absl::Span<const Tensor> tensors, ReduceOp op = ReduceOp::kSum,
    int64_t axis = 0);

// Each result is Concat(tensors, axis). A 0-d tensor counts as a vector of 1.
absl::StatusOr<std::vector<Tensor>> AllGather(absl::Span<const Tensor> tensors,
                                              int64_t axis = 0);

// A copy of `tensor` on each of `devices`, which may include its own. Workers
// pass parts of a large tensor on to each other, so the loss of one can fail
// the copies on all but the tensor's own worker.
absl::StatusOr<std::vector<Tensor>> Broadcast(const Tensor& tensor,
                                              absl::Span<const Device> devices);

}  // namespace farhand

#endif  // FARHAND_CLIENT_COLLECTIVES_H_
