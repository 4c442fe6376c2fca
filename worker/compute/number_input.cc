#include "worker/compute/number_input.h"

#include <array>
#include <memory>

#include "base/errors.h"
#include "kernels/cpu/cpu_kernels.h"
#include "ops/registry.h"
#include "ops/signature_codec.h"

namespace farhand::internal {
namespace {

struct NumberBytes {
  alignas(16) std::array<std::byte, 16> bytes = {};
};

class NumberBuffer final : private NumberBytes, public Buffer {
 public:
  explicit NumberBuffer(DType dtype) : Buffer(bytes.data(), ByteWidth(dtype)) {}

  bool borrowed() const override { return true; }
  bool immediate() const override { return true; }
};

}  // namespace

absl::StatusOr<HandlePtr> NumberHandle(const SessionContext& session,
                                       const OpDef& op,
                                       const v1::Signature::Number& encoded,
                                       const PlacePtr& place) {
  FARHAND_ASSIGN_OR_RETURN(const NumberInput number, DecodeNumber(encoded));
  if (!op.combines_elements || number.position > 1)
    return Invalid("input ", number.position, " cannot be a number");

  // The CPU's "fill" checks the number, and rounds it to the dtype.
  const Attrs attrs = number.FillAttrs();
  FARHAND_ASSIGN_OR_RETURN(const OutputSpecs specs,
                           (*FindOp("fill"))->Infer({}, attrs));
  FARHAND_ASSIGN_OR_RETURN(DeviceResources* const cpu,
                           session.devices.ResourcesOf(kCpuDevice));
  const StridedTensor value = StridedTensor::RowMajor(
      specs[0], std::make_shared<NumberBuffer>(number.dtype));
  FARHAND_RETURN_IF_ERROR(CpuKernels().at("fill")(
      {.attrs = attrs, .outputs = {&value, 1}, .resources = *cpu}));

  auto handle = std::make_shared<TensorHandle>(HandleId(0), specs[0], place);
  handle->SetValue(value);
  return handle;
}

}  // namespace farhand::internal
