// Kernels that subscript a tensor with indices or a mask. Each turns a block of
// its subscript into offsets on the stack, and then moves those elements.

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <vector>

#include "base/parallel_for.h"
#include "base/status_macros.h"
#include "kernels/cpu/copy.h"
#include "kernels/cpu/cpu_kernels.h"
#include "kernels/index_plans.h"
#include "kernels/plans.h"
#include "ops/shape_rules.h"

namespace farhand::internal::cpu {
namespace {

constexpr int64_t kSubscriptBlock = 1024;
using OffsetBlock = std::array<int64_t, kSubscriptBlock>;

// ---- Moving elements ----

// A row of the tensor at each offset, and as many rows of values.
struct PickedRows {
  std::byte* tensor;
  absl::Span<const int64_t> offsets;
  std::byte* values;
  int64_t value_stride;              // From one row to the next.
  LoopNest::Loop row = {1, {1, 1}};  // Walks the tensor and the values.
};
using Mover = void (*)(const PickedRows& rows);

// Calls Step()(element of the tensor, value), in the order of the rows.
template <typename T, typename Step>
void MoveRows(const PickedRows& rows) {
  T* const tensor = reinterpret_cast<T*>(rows.tensor);
  T* const values = reinterpret_cast<T*>(rows.values);
  const auto run = [tensor, values, offsets = rows.offsets,
                    value_stride = rows.value_stride](
                       int64_t size, int64_t tensor_step, int64_t value_step) {
    for (int64_t i = 0; i < std::ssize(offsets); ++i) {
      T* const elements = tensor + offsets[i];
      T* const row = values + i * value_stride;
      for (int64_t j = 0; j < size; ++j)
        Step()(elements[j * tensor_step], row[j * value_step]);
    }
  };
  if (rows.row.size == 1) {
    run(1, 0, 0);
  } else if (rows.row.strides[0] == 1 && rows.row.strides[1] == 1) {
    run(rows.row.size, 1, 1);
  } else {
    run(rows.row.size, rows.row.strides[0], rows.row.strides[1]);
  }
}

struct ReadElement {
  template <typename T>
  void operator()(const T& element, T& value) const {
    value = element;
  }
};

struct WriteElement {
  template <typename T>
  void operator()(T& element, const T& value) const {
    element = value;
  }
};

template <typename Functor>
struct CombineElement {
  template <typename T>
  void operator()(T& element, const T& value) const {
    element = Convert<T>(Functor()(Load(&element), Load(&value)));
  }
};

// For a Step that keeps every bit.
template <typename Step>
Mover BitMover(DType dtype) {
  switch (ByteWidth(dtype)) {
    case 1:
      return MoveRows<uint8_t, Step>;
    case 2:
      return MoveRows<uint16_t, Step>;
    case 4:
      return MoveRows<uint32_t, Step>;
    case 8:
      return MoveRows<uint64_t, Step>;
    default:
      return MoveRows<std::array<uint64_t, 2>, Step>;
  }
}

// Gives the output of a write the elements of its first input.
void StartFromFirstInput(const KernelCall& call) {
  if (IsInPlace(call)) return;
  Copy(call.inputs[0]->shape(), ArrayRef::Of(call.outputs[0]),
       ArrayRef::Of(*call.inputs[0]), call.team);
}

// ---- Indices ----

// Sets where the slice of each pick from `begin` up to `end` starts. They must
// fit the block.
absl::Status FindSlices(const PickPlan& plan, int64_t begin, int64_t end,
                        OffsetBlock& offsets) {
  const int64_t count = end - begin;
  std::fill_n(offsets.begin(), count, 0);
  OffsetBlock given;
  for (size_t axis = 0; axis < plan.indices.size(); ++axis) {
    const PickPlan::Index index = plan.indices[axis];
    const RowFunction widen = CopyRow(DType::kInt64, index.dtype);
    int64_t* next = given.data();
    plan.picks.ForEachRun(
        begin, end, [&](const LoopNest::Offsets& at, int64_t size) {
          widen({reinterpret_cast<std::byte*>(next),
                 index.data + at[axis] * ByteWidth(index.dtype)},
                {size, {1, plan.picks.inner().strides[axis]}});
          next += size;
        });
    for (int64_t i = 0; i < count; ++i) {
      const int64_t place = given[i] + (given[i] < 0 ? index.axis_size : 0);
      if (place < 0 || place >= index.axis_size)
        return BadIndex(given[i], index.axis_size);
      offsets[i] += place * index.axis_stride;
    }
  }
  return absl::OkStatus();
}

absl::Status CheckPicks(const PickPlan& plan, Team team) {
  absl::Status status;
  OffsetBlock offsets;
  ParallelFor(team.WithoutHelpers(), plan.picks.iterations(), kSubscriptBlock,
              [&](int64_t begin, int64_t end) {
                if (status.ok()) status = FindSlices(plan, begin, end, offsets);
              });
  return status;
}

// Moves the slices that start at `offsets`, whose values start at `values`.
void MoveSlices(const PickPlan& plan, Mover move, int64_t width,
                absl::Span<const int64_t> offsets, std::byte* values,
                Team team) {
  const auto move_rows = [&](const LoopNest::Offsets& at, int64_t size) {
    move({plan.tensor + at[0] * width,
          offsets,
          values + at[1] * width,
          plan.value_picks.inner().strides[0],
          {size, plan.slice.inner().strides}});
  };
  ParallelFor(team.WithoutHelpers(), plan.slice.iterations(), kGrain,
              [&](int64_t begin, int64_t end) {
                plan.slice.ForEachRun(begin, end, move_rows);
              });
}

// Requires that CheckPicks() has passed. Without helpers, it goes in order.
void MovePicks(const PickPlan& plan, Mover move, DType dtype, Team team) {
  const int64_t width = ByteWidth(dtype);
  const auto move_block = [&](int64_t begin, int64_t end) {
    OffsetBlock offsets;
    FindSlices(plan, begin, end, offsets).IgnoreError();
    const int64_t* next = offsets.data();
    plan.value_picks.ForEachRun(
        begin, end, [&](const LoopNest::Offsets& at, int64_t size) {
          MoveSlices(plan, move, width, absl::MakeSpan(next, size),
                     plan.values + at[0] * width, team);
          next += size;
        });
  };
  ParallelFor(team, plan.picks.iterations(), GrainOf(plan.slice.iterations()),
              [&](int64_t begin, int64_t end) {
                for (; begin < end; begin += kSubscriptBlock)
                  move_block(begin, std::min(begin + kSubscriptBlock, end));
              });
}

absl::Status Pick(const KernelCall& call) {
  const PickPlan plan = PickPlan::ForRead(call);
  FARHAND_RETURN_IF_ERROR(CheckPicks(plan, call.team));
  const DType dtype = call.outputs[0].dtype();
  MovePicks(plan, BitMover<ReadElement>(dtype), dtype, call.team);
  return absl::OkStatus();
}

absl::Status WritePicks(const KernelCall& call, Mover move) {
  const PickPlan plan = PickPlan::ForWrite(call);
  FARHAND_RETURN_IF_ERROR(CheckPicks(plan, call.team));
  StartFromFirstInput(call);
  MovePicks(plan, move, call.outputs[0].dtype(), call.team.WithoutHelpers());
  return absl::OkStatus();
}

absl::Status Place(const KernelCall& call) {
  return WritePicks(call, BitMover<WriteElement>(call.outputs[0].dtype()));
}

template <typename Functor>
absl::Status AccumulateAt(const KernelCall& call) {
  const DType dtype = call.outputs[0].dtype();
  Mover move = nullptr;
  VisitDType(dtype, [&]<typename T>() {
    if constexpr (std::invocable<Functor, Computed<T>, Computed<T>>)
      move = MoveRows<T, CombineElement<Functor>>;
  });
  return move != nullptr ? WritePicks(call, move) : NotDefinedFor(dtype);
}

// ---- Masks ----

// Calls `visit` for each stretch of the elements from `begin` up to `end`, with
// the tensor's offset there and a byte for each, which is 0 unless it is
// chosen.
void ForEachTruthBlock(
    const MaskPlan& plan, int64_t begin, int64_t end,
    absl::FunctionRef<void(int64_t, absl::Span<const uint8_t>)> visit) {
  const RowFunction convert = CopyRow(DType::kBool, plan.mask.dtype);
  const int64_t width = ByteWidth(plan.mask.dtype);
  const LoopNest::Offsets strides = plan.elements.inner().strides;
  std::array<uint8_t, kSubscriptBlock> truths;
  plan.elements.ForEachRun(
      begin, end, [&](const LoopNest::Offsets& at, int64_t size) {
        for (int64_t i = 0; i < size; i += kSubscriptBlock) {
          const int64_t count = std::min(kSubscriptBlock, size - i);
          convert({reinterpret_cast<std::byte*>(truths.data()),
                   plan.mask.data + (at[0] + i * strides[0]) * width},
                  {count, {1, strides[0]}});
          visit(at[1] + i * strides[1], absl::MakeSpan(truths.data(), count));
        }
      });
}

int64_t CountTruths(absl::Span<const uint8_t> truths) {
  uint16_t count = 0;  // Narrow, so that it vectorizes well.
  for (const uint8_t truth : truths) count += truth != 0 ? 1 : 0;
  return count;
}

// The elements that a mask chooses, cut into shares for the threads. Each share
// is counted first, to learn where its elements go.
class Chosen {
 public:
  Chosen(MaskPlan plan, Team team)
      : plan_(std::move(plan)),
        size_(plan_.elements.iterations()),
        share_(std::max(kGrain, size_ / kMostShares)),
        ranks_((size_ + share_ - 1) / share_ + 1) {
    ForEachShare(team, [&](int64_t share, int64_t begin, int64_t end) {
      int64_t count = 0;
      ForEachTruthBlock(plan_, begin, end,
                        [&](int64_t /*offset*/, auto truths) {
                          count += CountTruths(truths);
                        });
      ranks_[share + 1] += count;
    });
    std::partial_sum(ranks_.begin(), ranks_.end(), ranks_.begin());
  }

  int64_t count() const { return ranks_.back(); }

  absl::Status CheckCount(int64_t expected) const {
    return count() == expected ? absl::OkStatus()
                               : WrongCount(count(), expected);
  }

  // Calls `visit` with blocks of their offsets in the tensor, and with how many
  // chosen elements come before the block. Call it once.
  void ForEachBlock(
      Team team,
      absl::FunctionRef<void(absl::Span<const int64_t>, int64_t)> visit) {
    const int64_t stride = plan_.elements.inner().strides[1];
    ForEachShare(team, [&](int64_t share, int64_t begin, int64_t end) {
      int64_t rank = ranks_[share];
      OffsetBlock offsets;
      ForEachTruthBlock(plan_, begin, end, [&](int64_t offset, auto truths) {
        if (CountTruths(truths) == 0) return;
        int64_t found = 0;
        // With no branch, which a random mask would often mispredict.
        for (int64_t i = 0; i < std::ssize(truths); ++i) {
          offsets[found] = offset + i * stride;
          found += truths[i] != 0 ? 1 : 0;
        }
        visit(absl::MakeSpan(offsets.data(), found), rank);
        rank += found;
      });
      ranks_[share] = rank;
    });
  }

 private:
  static constexpr int64_t kMostShares = 1 << 12;

  // A long share comes in pieces, in order, so that a cancelled op soon ends.
  void ForEachShare(
      Team team,
      absl::FunctionRef<void(int64_t, int64_t, int64_t)> piece) const {
    ParallelFor(team, size_, share_, [&](int64_t first, int64_t last) {
      ParallelFor(team.WithoutHelpers(), last - first, kGrain,
                  [&](int64_t begin, int64_t end) {
                    piece(first / share_, first + begin, first + end);
                  });
    });
  }

  const MaskPlan plan_;
  const int64_t size_;
  const int64_t share_;
  std::vector<int64_t> ranks_;  // How many are chosen before each share.
};

absl::Status CountNonzero(const KernelCall& call) {
  *reinterpret_cast<int64_t*>(call.outputs[0].data()) =
      Chosen(MaskPlan::ForPositions(*call.inputs[0]), call.team).count();
  return absl::OkStatus();
}

absl::Status Nonzero(const KernelCall& call) {
  Chosen chosen(MaskPlan::ForPositions(*call.inputs[0]), call.team);
  FARHAND_RETURN_IF_ERROR(chosen.CheckCount(call.outputs[0].shape()[0]));
  auto* const positions = reinterpret_cast<int64_t*>(call.outputs[0].data());
  chosen.ForEachBlock(call.team, [&](auto offsets, int64_t rank) {
    std::ranges::copy(offsets, positions + rank);
  });
  return absl::OkStatus();
}

absl::Status Compress(const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  const MaskPlan plan = MaskPlan::ForRead(call);
  Chosen chosen(plan, call.team);
  FARHAND_RETURN_IF_ERROR(chosen.CheckCount(output.shape()[0]));
  const Mover move = BitMover<ReadElement>(output.dtype());
  chosen.ForEachBlock(call.team, [&](auto offsets, int64_t rank) {
    move({plan.tensor, offsets,
          output.data() + rank * ByteWidth(output.dtype()), 1});
  });
  return absl::OkStatus();
}

absl::Status PlaceWhere(const KernelCall& call) {
  const StridedTensor& values = *call.inputs[1];
  const MaskPlan plan = MaskPlan::ForWrite(call);
  Chosen chosen(plan, call.team);
  int64_t stride = 0;
  if (values.spec.rank() == 1) {
    FARHAND_RETURN_IF_ERROR(chosen.CheckCount(values.shape()[0]));
    stride = values.strides()[0];
  }
  StartFromFirstInput(call);
  const Mover move = BitMover<WriteElement>(values.dtype());
  // On one thread, since the region may overlap itself.
  chosen.ForEachBlock(call.team.WithoutHelpers(), [&](auto offsets,
                                                      int64_t rank) {
    move({plan.tensor, offsets,
          values.data() + rank * stride * ByteWidth(values.dtype()), stride});
  });
  return absl::OkStatus();
}

}  // namespace

void AddIndexKernels(KernelTable& table) {
  table.insert({{"_pick", Pick},
                {"_place", Place},
                {"_count_nonzero", CountNonzero},
                {"_nonzero", Nonzero},
                {"_compress", Compress},
                {"_place_where", PlaceWhere}});
  ForEachAccumulation([&]<typename Functor>(std::string_view name) {
    table.emplace(name, AccumulateAt<Functor>);
  });
}

}  // namespace farhand::internal::cpu
