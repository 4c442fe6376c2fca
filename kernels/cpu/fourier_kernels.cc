// Fourier transforms, through pocketfft.

#include <algorithm>
#include <complex>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "base/parallel_for.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/scratch.h"
#include "ops/op_def.h"
#include "ops/shape_rules.h"
#include "tensor/dtype_kind.h"

// The worker's own threads share out the work.
#define POCKETFFT_NO_MULTITHREADING
#include "pocketfft_hdronly.h"

namespace farhand::internal::cpu {
namespace {

// Some of a call's lines, as pocketfft takes them.
struct Slab {
  pocketfft::shape_t shape;  // Of the input or the output, whichever is longer.
  size_t axis;
  pocketfft::stride_t in_strides;  // In bytes.
  pocketfft::stride_t out_strides;
  const std::byte* in;
  std::byte* out;
};

pocketfft::stride_t ByteStrides(const StridedTensor& tensor) {
  pocketfft::stride_t strides;
  // An axis of one element may have any stride, however large.
  for (int axis = 0; axis < tensor.spec.rank(); ++axis) {
    strides.push_back(tensor.shape()[axis] == 1
                          ? 0
                          : tensor.strides()[axis] * ByteWidth(tensor.dtype()));
  }
  return strides;
}

// Cuts the lines into slabs across the longest of the other axes.
void ForEachSlab(const KernelCall& call,
                 absl::FunctionRef<void(const Slab&)> transform) {
  const StridedTensor& input = *call.inputs[0];
  const StridedTensor& output = call.outputs[0];
  if (output.spec.elements() == 0) return;
  const int axis = *AxisAttr(call.attrs, input.spec.rank());
  const int64_t length = std::max(input.shape()[axis], output.shape()[axis]);
  Slab whole = {.shape = {input.shape().begin(), input.shape().end()},
                .axis = static_cast<size_t>(axis),
                .in_strides = ByteStrides(input),
                .out_strides = ByteStrides(output),
                .in = input.data(),
                .out = output.data()};
  whole.shape[axis] = length;

  Shape others = input.shape();
  others[axis] = 1;
  const int64_t lines = NumElements(others);
  if (lines == 1) return transform(whole);
  const auto across = std::ranges::max_element(others) - others.begin();
  const int64_t width = others[across];
  // pocketfft plans anew for each slab, and takes several lines at once. A slab
  // should also use up the cache lines that it touches.
  constexpr int64_t kFewestLines = 16;
  constexpr int64_t kFewestElements = 1 << 18;
  const int64_t slab_lines = std::max(kFewestLines, kFewestElements / length);
  const int64_t step = std::max<int64_t>(1, slab_lines / (lines / width));
  const int64_t slabs = (width + step - 1) / step;
  // CpuScratchBytes() allows for this many at once.
  const int64_t lanes = SortLanes(lines, length);
  ParallelFor(call.team, slabs, (slabs + lanes - 1) / lanes,
              [&](int64_t index, int64_t end) {
                Slab slab = whole;
                for (; index < end && !call.team.IsCancelled(); ++index) {
                  const int64_t first = index * step;
                  slab.shape[across] = std::min(step, width - first);
                  slab.in = whole.in + first * whole.in_strides[across];
                  slab.out = whole.out + first * whole.out_strides[across];
                  transform(slab);
                }
              });
}

enum class Fourier : uint8_t { kComplex, kFromReal, kToReal };

template <Fourier kKind, typename T>
void TransformSlab(const Slab& slab, const Attrs& attrs) {
  using Pair = std::complex<T>;
  const auto scale =
      static_cast<T>(FindScalarAttr<double>(attrs, "scale").value_or(1));
  if constexpr (kKind == Fourier::kComplex) {
    const bool inverse = FindScalarAttr<bool>(attrs, "inverse").value_or(false);
    pocketfft::c2c(slab.shape, slab.in_strides, slab.out_strides, {slab.axis},
                   !inverse, reinterpret_cast<const Pair*>(slab.in),
                   reinterpret_cast<Pair*>(slab.out), scale);
  } else if constexpr (kKind == Fourier::kFromReal) {
    pocketfft::r2c(slab.shape, slab.in_strides, slab.out_strides, slab.axis,
                   pocketfft::FORWARD, reinterpret_cast<const T*>(slab.in),
                   reinterpret_cast<Pair*>(slab.out), scale);
  } else {
    pocketfft::c2r(slab.shape, slab.in_strides, slab.out_strides, slab.axis,
                   pocketfft::BACKWARD, reinterpret_cast<const Pair*>(slab.in),
                   reinterpret_cast<T*>(slab.out), scale);
  }
}

template <Fourier kKind>
absl::Status Transform(const KernelCall& call) {
  const auto transform = PartWidth(call.outputs[0].dtype()) == 4
                             ? TransformSlab<kKind, float>
                             : TransformSlab<kKind, double>;
  ForEachSlab(call, [&](const Slab& slab) { transform(slab, call.attrs); });
  return absl::OkStatus();
}

}  // namespace

void AddFourierKernels(KernelTable& table) {
  table.insert({{"fft", Transform<Fourier::kComplex>},
                {"rfft", Transform<Fourier::kFromReal>},
                {"irfft", Transform<Fourier::kToReal>}});
}

}  // namespace farhand::internal::cpu
