// Kernels that subscript a tensor with several indices. A thread moves one
// element.

#include <bit>
#include <concepts>

#include "kernels/cuda/grid.cuh"
#include "kernels/cuda/index_kernels.h"
#include "kernels/cuda/integers.cuh"
#include "kernels/cuda/last_positions.cuh"
#include "kernels/index_plans.h"
#include "kernels/plans.h"
#include "kernels/scratch.h"
#include "ops/shape_rules.h"

namespace farhand::internal::cuda {
namespace {

// Reads the indices of a PickPlan, and checks them.
struct Picks {
  struct Axis {
    Integers indices;
    int64_t size;
    int64_t stride;
    ErrorWord* error;
  };

  static absl::StatusOr<Picks> Of(const KernelCall& call,
                                  const PickPlan& plan) {
    Picks picks = {Loops<LoopNest::kMaxArrays>(plan.picks)};
    for (const PickPlan::Index& index : plan.indices) {
      FARHAND_ASSIGN_OR_RETURN(
          ErrorWord* const error,
          call.launch->NewErrorWord([size = index.axis_size](int64_t given) {
            return BadIndex(given, size);
          }));
      picks.axes[picks.axis_count++] = {Integers(index.data, index.dtype),
                                        index.axis_size, index.axis_stride,
                                        error};
    }
    return picks;
  }

  // Sets where the slice of a pick starts. If an index is out of bounds, this
  // reports the error and returns false.
  __device__ bool Find(int64_t pick, int64_t& offset) const {
    const auto at = loops.At(pick);
    offset = 0;
#pragma unroll
    for (int i = 0; i < LoopNest::kMaxArrays; ++i) {
      if (i == axis_count) break;
      const Axis& axis = axes[i];
      const int64_t given = axis.indices[at[i]];
      if (given < -axis.size || given >= axis.size) {
        axis.error->value = given;
        axis.error->failed = 1;
        return false;
      }
      offset += (given < 0 ? given + axis.size : given) * axis.stride;
    }
    return true;
  }

  Loops<LoopNest::kMaxArrays> loops;
  int axis_count = 0;
  Axis axes[LoopNest::kMaxArrays] = {};
};

// Walks the picked elements in row-major order.
struct Slices {
  struct Element {
    int64_t pick;
    int64_t in_slice;  // In the tensor, from the start of the pick's slice.
    int64_t in_values;
  };

  explicit Slices(const PickPlan& plan)
      : elements(plan.picks.iterations() * plan.slice.iterations()),
        slice_size(plan.slice.iterations()),
        slice(plan.slice),
        value_picks(plan.value_picks) {}

  __device__ Element At(int64_t i) const {
    const int64_t pick = slice_size.Divide(i);
    const auto within = slice.At(i - pick * slice.iterations);
    return {pick, within[0], value_picks.At(pick)[0] + within[1]};
  }

  int64_t elements;
  Divider slice_size;
  Loops<2> slice;
  Loops<1> value_picks;
};

// The key of a slice in LastPositions, which takes no negative number.
__device__ int64_t KeyOf(int64_t offset) {
  return offset < 0 ? -2 * offset - 1 : 2 * offset;
}

// Also fills `last`, if that has any slots.
__global__ void CheckPicks(const __grid_constant__ Picks picks,
                           LastPositions last) {
  for (int64_t pick = ThreadIndex(); pick < picks.loops.iterations;
       pick += GridStride()) {
    if (int64_t offset; !picks.Find(pick, offset)) {
      if (last.slots != nullptr) last.any_bad() = 1;
    } else if (last.size > 0) {
      atomicMax(last.Of(KeyOf(offset)),
                static_cast<unsigned long long>(pick + 1));
    }
  }
}

template <typename Bits>
__global__ void ReadPicks(const __grid_constant__ Picks picks,
                          const __grid_constant__ Slices slices, Bits* out,
                          const Bits* tensor) {
  for (int64_t i = ThreadIndex(); i < slices.elements; i += GridStride()) {
    const Slices::Element element = slices.At(i);
    Bits bits = {};
    if (int64_t offset; picks.Find(element.pick, offset))
      bits = tensor[offset + element.in_slice];
    out[i] = bits;
  }
}

struct Replace {
  template <typename Bits>
  static constexpr bool kRetriesEveryClash = false;

  template <typename Bits>
  __device__ void operator()(Bits* element, const Bits* value) const {
    *element = *value;
  }
};

template <typename Functor>
struct CombineAtomically {
  static constexpr bool kSubtracts = std::same_as<Functor, functors::Subtract>;
  template <typename T>
  static constexpr bool kIsOneInstruction =
      sizeof(T) > 2 && (kSubtracts || std::same_as<Functor, functors::Add>);
  // A maximum or a minimum soon has nothing to change.
  template <typename T>
  static constexpr bool kRetriesEveryClash =
      !kIsOneInstruction<T> && !std::same_as<Functor, functors::Maximum> &&
      !std::same_as<Functor, functors::Minimum>;

  template <typename T>
  __device__ void operator()(T* element, const T* value) const {
    using Word = std::conditional_t<
        sizeof(T) == 2, unsigned short,
        std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>>;
    Word* const word = reinterpret_cast<Word*>(element);
    if constexpr (kIsOneInstruction<T>) {
      using Term = std::conditional_t<std::integral<T>, Word, T>;
      const auto term = static_cast<Term>(*value);
      atomicAdd(reinterpret_cast<Term*>(element), kSubtracts ? -term : term);
    } else {
      for (Word seen = *word;;) {
        const T old = std::bit_cast<T>(seen);
        const auto wanted =
            std::bit_cast<Word>(Convert<T>(Functor()(Load(&old), Load(value))));
        if (wanted == seen) return;
        const Word found = atomicCAS(word, seen, wanted);
        if (found == seen) return;
        seen = found;
      }
    }
  }
};

// If `last` has slots, only the last of equal picks writes.
template <typename T, typename Write>
__global__ void WritePicks(const __grid_constant__ Picks picks,
                           const __grid_constant__ Slices slices,
                           LastPositions last, T* tensor, const T* values) {
  if (last.any_bad() != 0) return;  // A refused write changes nothing.
  for (int64_t i = ThreadIndex(); i < slices.elements; i += GridStride()) {
    const Slices::Element element = slices.At(i);
    int64_t offset;
    picks.Find(element.pick, offset);
    if (last.size == 0 ||
        static_cast<int64_t>(*last.Of(KeyOf(offset))) == element.pick + 1)
      Write()(tensor + offset + element.in_slice, values + element.in_values);
  }
}

absl::Status Pick(const KernelCall& call) {
  const PickPlan plan = PickPlan::ForRead(call);
  FARHAND_ASSIGN_OR_RETURN(const Picks picks, Picks::Of(call, plan));
  const Slices slices(plan);
  if (slices.elements == 0) {
    return LaunchThreads(CheckPicks, plan.picks.iterations(), StreamOf(call),
                         picks, LastPositions());
  }
  return VisitWidth(ByteWidth(call.outputs[0].dtype()), [&]<typename Bits>() {
    return LaunchThreads(ReadPicks<Bits>, slices.elements, StreamOf(call),
                         picks, slices, reinterpret_cast<Bits*>(plan.values),
                         reinterpret_cast<const Bits*>(plan.tensor));
  });
}

template <typename T, typename Write>
absl::Status LaunchWrite(const KernelCall& call, bool last_wins) {
  const PickPlan plan = PickPlan::ForWrite(call);
  const Slices slices(plan);
  FARHAND_ASSIGN_OR_RETURN(const Picks picks, Picks::Of(call, plan));
  const int64_t slots = last_wins && slices.elements > 0
                            ? ScatterSlots(plan.picks.iterations(),
                                           call.outputs[0].spec.elements())
                            : 0;
  FARHAND_ASSIGN_OR_RETURN(const LastPositions last,
                           LastPositions::Make(call, slots));
  FARHAND_RETURN_IF_ERROR(StartFromFirstInput(call));
  FARHAND_RETURN_IF_ERROR(LaunchThreads(CheckPicks, plan.picks.iterations(),
                                        StreamOf(call), picks, last));
  // Of the threads that meet at an element, all but one must try again. So more
  // threads than elements would only multiply the work.
  constexpr int64_t kMostRivals = 4096;
  const int64_t threads =
      Write::template kRetriesEveryClash<T>
          ? std::min(
                {slices.elements, call.outputs[0].spec.elements(), kMostRivals})
          : slices.elements;
  return LaunchThreads(WritePicks<T, Write>, threads, StreamOf(call), picks,
                       slices, last, reinterpret_cast<T*>(plan.tensor),
                       reinterpret_cast<const T*>(plan.values));
}

absl::Status Place(const KernelCall& call) {
  const TensorSpec& values = call.inputs[1]->spec;
  return VisitWidth(ByteWidth(values.dtype), [&]<typename Bits>() {
    return LaunchWrite<Bits, Replace>(call, values.elements() != 1);
  });
}

// GpuKernelTakes() keeps dtypes of one byte away.
template <typename Functor>
absl::Status AccumulateAt(const KernelCall& call) {
  return VisitRealDType(call.outputs[0].dtype(), [&]<typename T>() {
    if constexpr (sizeof(T) > 1) {
      return LaunchWrite<T, CombineAtomically<Functor>>(call,
                                                        /*last_wins=*/false);
    } else {
      return NotDefinedFor(kDTypeOf<T>);
    }
  });
}

}  // namespace

void AddPickKernels(KernelTable& table) {
  table.insert({{"_pick", OnDevice<Pick>}, {"_place", OnDevice<Place>}});
  ForEachAccumulation([&]<typename Functor>(std::string_view name) {
    table.emplace(name, OnDevice<AccumulateAt<Functor>>);
  });
}

}  // namespace farhand::internal::cuda
