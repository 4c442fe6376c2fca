// Ops along the lines of one axis. For CUB's scans and sorts, the lines are
// laid end to end, so that one pass serves any number of them, of any length.

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <bit>
#include <cub/block/block_reduce.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda/std/functional>

#include "kernels/cuda/map.cuh"
#include "kernels/plans.h"
#include "kernels/reducers.h"
#include "kernels/sort_key.h"
#include "ops/op_def.h"

namespace farhand::internal::cuda {
namespace {

// Walks the input and the output, line after line.
Loops<2> LineByLine(const AxisPlan& plan) {
  LoopNest nest = plan.lines;
  nest.Nest(plan.along);
  return Loops<2>(nest);
}

// Room for `count` arrays of 8-byte elements and CUB's own storage.
struct Arrays {
  static absl::StatusOr<Arrays> Get(const KernelCall& call, int count,
                                    size_t cub_bytes) {
    const int64_t pitch =
        CeilDiv(call.inputs[0]->spec.elements() * 8, 256) * 256;
    FARHAND_ASSIGN_OR_RETURN(
        std::byte* const scratch,
        Scratch(call, count * pitch + static_cast<int64_t>(cub_bytes)));
    return Arrays{scratch, pitch, scratch + count * pitch};
  }

  template <typename T>
  T* at(int index) const {
    return reinterpret_cast<T*>(start + index * pitch);
  }

  std::byte* start;
  int64_t pitch;
  void* cub_storage;
};

// ---- cumulative_sum, cumulative_prod ----

// Chosen at run time, so that CUB's scan is compiled once for both.
struct AddOrMultiply {
  template <typename State>
  __host__ __device__ State operator()(State a, State b) const {
    return multiply ? a * b : a + b;
  }
  bool multiply;
};

struct LineOf {
  __host__ __device__ int64_t operator()(int64_t position) const {
    return position / length;
  }
  int64_t length;
};

template <typename State, typename T>
__global__ void LoadTerms(const __grid_constant__ Loops<2> loops, State* terms,
                          const T* input) {
  for (int64_t i = ThreadIndex(); i < loops.iterations; i += GridStride())
    terms[i] = Convert<State>(Load(input + loops.At(i)[0]));
}

template <typename State, typename T>
__global__ void StoreSums(const __grid_constant__ Loops<2> loops, T* output,
                          const State* sums) {
  for (int64_t i = ThreadIndex(); i < loops.iterations; i += GridStride())
    output[loops.At(i)[1]] = Convert<T>(sums[i]);
}

// In place, which CUB allows for the values.
template <typename State>
cudaError_t ScanLines(void* storage, size_t& bytes, State* values,
                      AddOrMultiply fold, int64_t count, int64_t length,
                      cudaStream_t stream) {
  const auto lines = thrust::make_transform_iterator(
      thrust::make_counting_iterator<int64_t>(0), LineOf{length});
  return cub::DeviceScan::InclusiveScanByKey(storage, bytes, lines, values,
                                             values, fold, count,
                                             ::cuda::std::equal_to<>(), stream);
}

template <typename T>
absl::Status Accumulate(const KernelCall& call, AddOrMultiply fold) {
  // Unsigned, so that integers wrap.
  using State = std::conditional_t<std::integral<T>, uint64_t, double>;
  const AxisPlan plan(call);
  const Loops<2> loops = LineByLine(plan);
  cudaStream_t stream = StreamOf(call);
  size_t cub_bytes = 0;
  FARHAND_CUDA_OR_RETURN(ScanLines<State>, nullptr, cub_bytes, nullptr, fold,
                         loops.iterations, plan.along.size, stream);
  FARHAND_ASSIGN_OR_RETURN(const Arrays arrays,
                           Arrays::Get(call, 1, cub_bytes));
  State* const values = arrays.at<State>(0);
  FARHAND_RETURN_IF_ERROR(LaunchThreads(
      LoadTerms<State, T>, loops.iterations, stream, loops, values,
      reinterpret_cast<const T*>(call.inputs[0]->data())));
  FARHAND_CUDA_OR_RETURN(ScanLines<State>, arrays.cub_storage, cub_bytes,
                         values, fold, loops.iterations, plan.along.size,
                         stream);
  return LaunchThreads(StoreSums<State, T>, loops.iterations, stream, loops,
                       reinterpret_cast<T*>(call.outputs[0].data()), values);
}

template <bool kMultiply>
absl::Status Scan(const KernelCall& call) {
  if (call.outputs[0].spec.elements() == 0) return absl::OkStatus();
  return VisitRealDType(call.outputs[0].dtype(), [&]<typename T>() {
    if constexpr (std::same_as<typename reducers::Sum<T>::Result, T>) {
      return Accumulate<T>(call, {kMultiply});
    } else {
      return absl::InternalError(
          "the op's rule let through a dtype that was not promoted");
    }
  });
}

// ---- sort, argsort, top_k ----

template <typename T>
__global__ void LoadKeys(const __grid_constant__ Loops<2> loops,
                         bool descending, uint64_t* keys, int64_t* positions,
                         const T* input) {
  for (int64_t i = ThreadIndex(); i < loops.iterations; i += GridStride()) {
    keys[i] = SortKey(input + loops.At(i)[0], descending);
    positions[i] = i;
  }
}

__global__ void KeyByLine(int64_t count, int64_t length, uint64_t* keys,
                          const int64_t* positions) {
  for (int64_t i = ThreadIndex(); i < count; i += GridStride())
    keys[i] = positions[i] / length;
}

// Takes the first `kept` of each sorted line. Either output may be null.
template <typename Bits>
__global__ void StoreSorted(const __grid_constant__ Loops<2> loops,
                            int64_t length, int64_t kept,
                            const int64_t* positions, Bits* values,
                            int64_t* indices, const Bits* input) {
  for (int64_t i = ThreadIndex(); i < loops.iterations / length * kept;
       i += GridStride()) {
    const int64_t rank = i / kept * length + i % kept;
    const int64_t place = loops.At(rank)[1];
    if (indices != nullptr) indices[place] = positions[rank] % length;
    if (values != nullptr) values[place] = input[loops.At(positions[rank])[0]];
  }
}

// For each place, line after line, the position of the element that belongs
// there. Radix sort is stable: sorting by value and then by line does it.
absl::StatusOr<const int64_t*> SortedPositions(const KernelCall& call,
                                               const AxisPlan& plan,
                                               const Loops<2>& loops,
                                               bool descending) {
  cudaStream_t stream = StreamOf(call);
  const int64_t count = loops.iterations;
  cub::DoubleBuffer<uint64_t> keys;
  cub::DoubleBuffer<int64_t> positions;
  size_t cub_bytes = 0;  // All 64 bits need the most.
  FARHAND_CUDA_OR_RETURN(cub::DeviceRadixSort::SortPairs, nullptr, cub_bytes,
                         keys, positions, count, 0, 64, stream);
  FARHAND_ASSIGN_OR_RETURN(const Arrays arrays,
                           Arrays::Get(call, 4, cub_bytes));
  keys = cub::DoubleBuffer<uint64_t>(arrays.at<uint64_t>(0),
                                     arrays.at<uint64_t>(1));
  positions =
      cub::DoubleBuffer<int64_t>(arrays.at<int64_t>(2), arrays.at<int64_t>(3));
  const auto sort = [&](int bits) {
    return FARHAND_CUDA(cub::DeviceRadixSort::SortPairs, arrays.cub_storage,
                        cub_bytes, keys, positions, count, 0, bits, stream);
  };

  FARHAND_RETURN_IF_ERROR(
      VisitRealDType(call.inputs[0]->dtype(), [&]<typename T>() {
        const absl::Status loaded =
            LaunchThreads(LoadKeys<T>, count, stream, loops, descending,
                          keys.Current(), positions.Current(),
                          reinterpret_cast<const T*>(call.inputs[0]->data()));
        return loaded.ok() ? sort(kSortKeyBits<T>) : loaded;
      }));
  if (const auto lines = static_cast<uint64_t>(plan.lines.iterations());
      lines > 1) {
    FARHAND_RETURN_IF_ERROR(LaunchThreads(KeyByLine, count, stream, count,
                                          plan.along.size, keys.Current(),
                                          positions.Current()));
    FARHAND_RETURN_IF_ERROR(sort(static_cast<int>(std::bit_width(lines - 1))));
  }
  return positions.Current();
}

absl::Status SortInto(const KernelCall& call, bool descending,
                      std::byte* values, std::byte* indices) {
  const int64_t count = call.outputs[0].spec.elements();
  if (count == 0) return absl::OkStatus();
  const AxisPlan plan(call);
  const Loops<2> loops = LineByLine(plan);
  FARHAND_ASSIGN_OR_RETURN(const int64_t* const positions,
                           SortedPositions(call, plan, loops, descending));
  return VisitWidth(ByteWidth(call.inputs[0]->dtype()), [&]<typename Bits>() {
    return LaunchThreads(StoreSorted<Bits>, count, StreamOf(call), loops,
                         plan.along.size, count / plan.lines.iterations(),
                         positions, reinterpret_cast<Bits*>(values),
                         reinterpret_cast<int64_t*>(indices),
                         reinterpret_cast<const Bits*>(call.inputs[0]->data()));
  });
}

template <bool kGivesIndices>
absl::Status Sort(const KernelCall& call) {
  std::byte* const output = call.outputs[0].data();
  return SortInto(
      call, FindScalarAttr<bool>(call.attrs, "descending").value_or(false),
      kGivesIndices ? nullptr : output, kGivesIndices ? output : nullptr);
}

absl::Status TopK(const KernelCall& call) {
  return SortInto(call, /*descending=*/true, call.outputs[0].data(),
                  call.outputs[1].data());
}

// ---- softmax, layer_norm ----

// The team of normalizers.h. All of a block's threads must call each method.
struct Block {
  __device__ int64_t first() const { return threadIdx.x; }
  __device__ int64_t step() const { return kBlockThreads; }
  __device__ double Sum(double value) const {
    return Pool(value, ::cuda::std::plus<>());
  }
  __device__ double Max(double value) const { return Pool(value, Larger()); }

  struct Larger {
    __device__ double operator()(double a, double b) const {
      return a > b ? a : b;
    }
  };

  template <typename Combine>
  __device__ static double Pool(double value, Combine combine) {
    using BlockReduce = cub::BlockReduce<double, kBlockThreads>;
    __shared__ typename BlockReduce::TempStorage storage;
    __shared__ double pooled;
    value = BlockReduce(storage).Reduce(value, combine);
    if (threadIdx.x == 0) pooled = value;
    __syncthreads();
    value = pooled;
    __syncthreads();  // Before either is used again.
    return value;
  }
};

template <typename T, typename Normalizer>
__global__ void NormalizeLines(const __grid_constant__ Loops<2> lines,
                               Normalizer normalize, normalizers::Line<T> in,
                               normalizers::Line<T> out, int64_t size) {
  for (int64_t line = blockIdx.x; line < lines.iterations; line += gridDim.x) {
    const auto at = lines.At(line);
    normalize(Block(), {in.data + at[0], in.stride},
              {out.data + at[1], out.stride}, size);
  }
}

template <typename T, typename Normalizer>
absl::Status LaunchNormalizer(const KernelCall& call,
                              const Normalizer& normalize) {
  const AxisPlan plan(call);
  const normalizers::Line<T> in = {reinterpret_cast<T*>(call.inputs[0]->data()),
                                   plan.along.strides[0]};
  const normalizers::Line<T> out = {
      reinterpret_cast<T*>(call.outputs[0].data()), plan.along.strides[1]};
  return LaunchThreads(NormalizeLines<T, Normalizer>,
                       plan.lines.iterations() * kBlockThreads, StreamOf(call),
                       Loops<2>(plan.lines), normalize, in, out,
                       plan.along.size);
}

template <bool kSoftmax>
absl::Status Normalize(const KernelCall& call) {
  if (call.outputs[0].spec.elements() == 0) return absl::OkStatus();
  return VisitRealDType(call.outputs[0].dtype(), [&]<typename T>() {
    if constexpr (!std::floating_point<Computed<T>>) {
      return absl::InternalError(
          "the op's rule let through a dtype that was not promoted");
    } else if constexpr (kSoftmax) {
      return LaunchNormalizer<T>(call, normalizers::Softmax<T>());
    } else {
      return LaunchNormalizer<T>(call, PlanLayerNorm<T>(call));
    }
  });
}

// ---- searchsorted ----

absl::Status Search(const KernelCall& call) {
  const StridedTensor& values = *call.inputs[1];
  return VisitRealDType(values.dtype(), [&]<typename T>() {
    return Map<int64_t, T>(
        PlanSearch<T>(call), values.shape(),
        {ArrayRef::Of(call.outputs[0]), ArrayRef::Of(values)}, StreamOf(call));
  });
}

}  // namespace

void AddAxisKernels(KernelTable& table) {
  table.insert({{"cumulative_sum", OnDevice<Scan<false>>},
                {"cumulative_prod", OnDevice<Scan<true>>},
                {"searchsorted", OnDevice<Search>},
                {"softmax", OnDevice<Normalize<true>>},
                {"layer_norm", OnDevice<Normalize<false>>},
                {"top_k", OnDevice<TopK>},
                {"sort", OnDevice<Sort<false>>},
                {"argsort", OnDevice<Sort<true>>}});
}

}  // namespace farhand::internal::cuda
