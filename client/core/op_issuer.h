#ifndef FARHAND_CLIENT_CORE_OP_ISSUER_H_
#define FARHAND_CLIENT_CORE_OP_ISSUER_H_

#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "client/call_types.h"
#include "client/core/custom_op_rules.h"
#include "client/core/device_copier.h"
#include "client/core/membership.h"
#include "client/core/tensor_factory.h"
#include "client/stream/owning_handles.h"

namespace farhand::internal {

// The dtypes to which an op's inputs are cast before it runs.
absl::InlinedVector<DType, 4> OperandDTypes(const OpDef& op,
                                            absl::Span<const Operand> inputs);

// Turns a call such as `a + b` into an entry on one worker's op stream. It
// chooses the device, checks dtypes and shapes, casts and copies the inputs as
// needed, and returns tensors that do not exist yet. It waits only for room in
// the window, and for a custom op's rule. Thread-safe.
//
// A mistake in the call refuses it: nothing is issued, and the error is
// returned. Any other error goes into the resulting tensors.
class OpIssuer {
 public:
  OpIssuer(Dispatcher& dispatcher, const Membership& members,
           const TensorFactory& tensors, const DeviceCopier& copier)
      : dispatcher_(dispatcher),
        members_(members),
        tensors_(tensors),
        copier_(copier),
        custom_ops_(dispatcher) {}

  // If `device` is null, the inputs decide; see ops/placement.h.
  absl::StatusOr<Tensors> Call(std::string_view op,
                               absl::Span<const Operand> inputs,
                               const Attrs& attrs, const Device* device,
                               absl::Time deadline = absl::InfiniteFuture());

  Tensor Fill(Shape shape, Scalar value, DType dtype, const Device& device);

  // `input` as a tensor of `dtype` on `device`.
  Tensor Convert(const Operand& input, DType dtype, const Device& device);

  // The tensor itself if it is known to be row-major, and otherwise the result
  // of an op that makes it so. Only such tensors can travel.
  Tensor Packed(const Tensor& tensor,
                absl::Time deadline = absl::InfiniteFuture());

  // See binding::HasOp().
  bool HasOp(const Device& device, std::string_view name);

  // See binding::TryUpdate() and binding::AwaitRoom().
  absl::StatusOr<bool> TryUpdate(Tensor& target, std::string_view op,
                                 absl::Span<const Operand> others,
                                 const Attrs& attrs, WriteOptions options);
  absl::Status AwaitRoom(const DeviceInfo& device);

 private:
  // Makes an op the next value of its first input.
  struct Write {
    WriteOptions options;
    // Nothing else refers to that input, so the entry also releases it.
    bool consumes_input = false;
  };

  // These take a device that the session has, or once had.
  absl::StatusOr<Tensors> CallOn(std::string_view name,
                                 absl::Span<const Operand> inputs,
                                 const Attrs& attrs, const DeviceInfo* device,
                                 absl::Time deadline = absl::InfiniteFuture(),
                                 const Write* write = nullptr);
  Tensor FillOn(Shape shape, Scalar value, DType dtype,
                const DeviceInfo& device);
  Tensor ConvertOn(const Operand& input, DType dtype, const DeviceInfo& device);
  Tensor MirrorOn(const Tensor& tensor, const DeviceInfo& device);

  // Applies the op's rule to the inputs as they will be after their casts.
  absl::StatusOr<OutputSpecs> InferOutputs(const OpDef& op, bool custom,
                                           absl::Span<const Operand> inputs,
                                           absl::Span<const DType> dtypes,
                                           const Attrs& attrs,
                                           const DeviceInfo& device,
                                           absl::Time deadline);

  // Whether the worker lets a signature hold a number. Ask once the op's
  // tensors are on the device: a later run of the worker would not have them.
  bool TakesNumbers(const DeviceInfo& device);

  // The inputs must be on `device`. On success, moves from `outputs`.
  absl::StatusOr<Handles> AppendOp(const DeviceInfo& device,
                                   const SignatureKey& signature,
                                   absl::Span<const TensorHandle* const> inputs,
                                   OutputSpecs& outputs, absl::Time deadline,
                                   const Write* write);

  Dispatcher& dispatcher_;
  const Membership& members_;
  const TensorFactory& tensors_;
  const DeviceCopier& copier_;
  CustomOpRules custom_ops_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_CORE_OP_ISSUER_H_
