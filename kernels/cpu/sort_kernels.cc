// Sorts, partitions and top_k, through Highway's vectorized quicksort. Where a
// line of the output is contiguous, they work in it and need no scratch.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

#include "base/parallel_for.h"
#include "base/status_macros.h"
#include "hwy/contrib/sort/vqsort.h"
#include "kernels/cpu/copy.h"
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

// Puts each of the rising `ranks` in its place among the elements from `begin`
// up to `end`. select(first, size, k) must do so for the rank first + k.
void SelectRanks(absl::Span<const int64_t> ranks, int64_t begin, int64_t end,
                 absl::FunctionRef<void(int64_t, int64_t, int64_t)> select) {
  if (ranks.empty()) return;
  const size_t middle = (ranks.size() - 1) / 2;
  const int64_t rank = ranks[middle];
  select(begin, end - begin, rank - begin);
  SelectRanks(ranks.first(middle), begin, rank, select);
  SelectRanks(ranks.subspan(middle + 1), rank + 1, end, select);
}

// One line of the input, and how to order it.
template <typename T>
struct SortLine {
  const T& operator[](int64_t i) const { return first[i * stride]; }

  const T* first;
  int64_t stride;
  int64_t length;
  bool descending;
  const Shape* ranks;  // Of a partition, and null for a sort.
  Team team;
  int threads;
};

// ---- Ordering values ----

// Orders the first `size` keys of a line, none of which is NaN.
template <typename Key, typename T>
void OrderKeys(const SortLine<T>& line, Key* keys, int64_t size) {
  if (line.ranks != nullptr) {
    const auto end = std::ranges::lower_bound(*line.ranks, size);
    SelectRanks(absl::MakeSpan(line.ranks->begin(), end), 0, size,
                [&](int64_t first, int64_t count, int64_t k) {
                  if (line.team.IsCancelled()) return;
                  hwy::VQSelect(keys + first, count, k, hwy::SortAscending());
                });
  } else if (line.descending) {
    SortKeys(keys, size, hwy::SortDescending(), line.team, line.threads);
  } else {
    SortKeys(keys, size, hwy::SortAscending(), line.team, line.threads);
  }
}

// Highway has no keys of one byte. A short line is widened for it, and a long
// one is sorted by counting.
template <typename T>
void OrderBytes(const SortLine<T>& line, T* out) {
  if (std::array<int16_t, 256> wide; line.length <= std::ssize(wide)) {
    for (int64_t i = 0; i < line.length; ++i)
      wide[i] = Convert<int16_t>(Load(&line[i]));
    OrderKeys(line, wide.data(), line.length);
    std::transform(wide.begin(), wide.begin() + line.length, out,
                   Convert<T, int16_t>);
    return;
  }
  std::array<int64_t, 256> counts = {};
  std::array<T, 256> values = {};
  ParallelFor(line.team.WithoutHelpers(), line.length, kGrain,
              [&](int64_t i, int64_t end) {
                for (; i < end; ++i) {
                  const uint64_t key = SortKey(&line[i], line.descending);
                  ++counts[key];
                  values[key] = Load(&line[i]);
                }
              });
  for (size_t key = 0; key < counts.size(); ++key)
    out = std::fill_n(out, counts[key], values[key]);
}

// Highway cannot order 16-bit floats on every CPU, so they pass for integers.
template <typename T>
void OrderHalves(const SortLine<T>& line, T* numbers, int64_t size) {
  auto* const keys = reinterpret_cast<int16_t*>(numbers);
  const auto reverse_negatives = [&] {
    for (int64_t i = 0; i < size; ++i)
      keys[i] = static_cast<int16_t>(keys[i] < 0 ? keys[i] ^ 0x7fff : keys[i]);
  };
  reverse_negatives();
  OrderKeys(line, keys, size);
  reverse_negatives();
}

// Only among NaNs and among zeros does the order of equals show, so those are
// put back as the input has them.
template <typename T>
void OrderFloats(const SortLine<T>& line, T* out) {
  const auto is_nan = [](const T& x) { return std::isnan(Load(&x)); };
  const auto is_zero = [](const T& x) { return Load(&x) == 0; };
  int64_t nans = 0;
  int64_t negative_zeros = 0;
  ParallelFor(line.team.WithoutHelpers(), line.length, kGrain,
              [&](int64_t i, int64_t end) {
                int found_nans = 0;
                int found_zeros = 0;
                for (; i < end; ++i) {
                  out[i] = line[i];
                  const Computed<T> x = Load(&out[i]);
                  found_nans += x != x;
                  found_zeros += (x == 0) & std::signbit(x);
                }
                nans += found_nans;
                negative_zeros += found_zeros;
              });
  if (line.team.IsCancelled()) return;

  const int64_t size = line.length - nans;
  T* const numbers = line.descending ? out + nans : out;
  if (nans > 0) {
    T* next_nan = line.descending ? out : out + size;
    T* next_number = numbers;
    for (int64_t i = 0; i < line.length; ++i)
      *(is_nan(line[i]) ? next_nan : next_number)++ = line[i];
  }
  if constexpr (Half<T>) {
    OrderHalves(line, numbers, size);
  } else {
    OrderKeys(line, numbers, size);
  }
  if (negative_zeros == 0) return;
  T* next = numbers;
  for (int64_t i = 0; i < line.length; ++i) {
    if (!is_zero(line[i])) continue;
    next = std::find_if(next, numbers + size, is_zero);
    if (next != numbers + size) *next++ = line[i];
  }
}

template <typename T>
void OrderValues(const SortLine<T>& line, T* out) {
  if constexpr (sizeof(T) == 1) {
    OrderBytes(line, out);
  } else if constexpr (std::integral<T>) {
    ParallelFor(line.team, line.length, kGrain, [&](int64_t i, int64_t end) {
      for (; i < end; ++i) out[i] = line[i];
    });
    if (!line.team.IsCancelled()) OrderKeys(line, out, line.length);
  } else {
    OrderFloats(line, out);
  }
}

// ---- Ordering indices ----

// Orders a line's indices in 8 bytes each. An entry holds an index in its low
// bits, which keeps equal elements in order, and above it as much of the
// element's key as fits. Entries that tie in that part are then ordered again,
// by more of their keys.
template <typename T>
class Ranking {
 public:
  Ranking(const SortLine<T>& line, uint64_t* entries)
      : line_(line),
        entries_(entries),
        index_bits_(static_cast<int>(
            std::bit_width(static_cast<uint64_t>(line.length - 1)))) {
    std::iota(entries, entries + line.length, 0);
  }

  int64_t IndexAt(int64_t place) const {
    return static_cast<int64_t>(entries_[place] &
                                ((uint64_t{1} << index_bits_) - 1));
  }

  void Sort(int64_t first, int64_t size) const {
    const bool whole_keys = Pack(first, size);
    if (!std::is_sorted(entries_ + first, entries_ + first + size)) {
      SortKeys(entries_ + first, size, hwy::SortAscending(), line_.team,
               line_.threads);
    }
    if (whole_keys) return;
    for (const int64_t last = first + size;
         first < last && !line_.team.IsCancelled();) {
      int64_t end = first + 1;
      while (end < last && Tie(entries_[first], entries_[end])) ++end;
      if (end - first > 1) Sort(first, end - first);
      first = end;
    }
  }

  // Puts the entry of rank first + k in its place.
  void Select(int64_t first, int64_t size, int64_t k) const {
    const bool whole_keys = Pack(first, size);
    if (line_.team.IsCancelled()) return;
    uint64_t* const begin = entries_ + first;
    hwy::VQSelect(begin, size, k, hwy::SortAscending());
    if (whole_keys) return;
    const auto ties = [&, chosen = begin[k]](uint64_t entry) {
      return Tie(entry, chosen);
    };
    uint64_t* const low = std::partition(begin, begin + k, std::not_fn(ties));
    uint64_t* const high = std::partition(begin + k, begin + size, ties);
    Select(low - entries_, high - low, begin + k - low);
  }

 private:
  bool Tie(uint64_t a, uint64_t b) const { return (a ^ b) >> index_bits_ == 0; }

  uint64_t KeyAt(int64_t place) const {
    return SortKey(&line_[IndexAt(place)], line_.descending);
  }

  // Gives these entries the leading bits in which their keys differ. Returns
  // whether those are all such bits.
  bool Pack(int64_t first, int64_t size) const {
    uint64_t low = 0;
    int dropped = 0;
    if (kSortKeyBits<T> + index_bits_ > 64) {
      uint64_t high = low = KeyAt(first);
      for (int64_t i = first + 1; i < first + size; ++i) {
        const uint64_t key = KeyAt(i);
        low = std::min(low, key);
        high = std::max(high, key);
      }
      dropped = std::max(0, index_bits_ - std::countl_zero(high - low));
    }
    ParallelFor(line_.team, size, kGrain, [&](int64_t begin, int64_t end) {
      for (int64_t i = first + begin; i < first + end; ++i)
        entries_[i] = (KeyAt(i) - low) >> dropped << index_bits_ | IndexAt(i);
    });
    return dropped == 0;
  }

  const SortLine<T> line_;
  uint64_t* const entries_;
  const int index_bits_;
};

template <typename T>
void OrderIndices(const SortLine<T>& line, uint64_t* out) {
  const Ranking ranking(line, out);
  if (line.ranks == nullptr) {
    ranking.Sort(0, line.length);
  } else {
    SelectRanks(*line.ranks, 0, line.length,
                [&](int64_t first, int64_t size, int64_t k) {
                  ranking.Select(first, size, k);
                });
  }
  for (int64_t i = 0; i < line.length; ++i) out[i] = ranking.IndexAt(i);
}

// ---- Kernels ----

// Deals the lines of a call to the threads. The output must not be empty.
class SortLines {
 public:
  explicit SortLines(const KernelCall& call) : call_(call), plan_(call) {}

  int64_t output_stride() const { return plan_.along.strides[1]; }
  int64_t count() const { return plan_.lines.iterations(); }

  // Calls order(line, its offset in the outputs, scratch). The scratch has
  // `scratch_width` bytes for each element of the line.
  template <typename Order>
  absl::Status ForEach(bool descending, int64_t scratch_width,
                       Order order) const {
    absl::Status status;
    VisitDType(call_.inputs[0]->dtype(), [&]<typename T>() {
      if constexpr (!Complex<T>) {
        const auto* const input =
            reinterpret_cast<const T*>(call_.inputs[0]->data());
        // A short line is sorted sooner than it is partitioned.
        const Shape* const ranks = plan_.along.size > 128
                                       ? FindAttr<Shape>(call_.attrs, "ranks")
                                       : nullptr;
        status = Deal(scratch_width, [&](const LoopNest::Offsets& at,
                                         std::byte* scratch, int threads) {
          order(SortLine<T>{input + at[0], plan_.along.strides[0],
                            plan_.along.size, descending, ranks, call_.team,
                            threads},
                at[1], scratch);
        });
      }
    });
    return status;
  }

 private:
  absl::Status Deal(
      int64_t scratch_width,
      absl::FunctionRef<void(const LoopNest::Offsets&, std::byte*, int)> run)
      const {
    const int64_t length = plan_.along.size;
    const int64_t lanes = SortLanes(count(), length);
    const int64_t grain =
        std::max((count() + lanes - 1) / lanes, GrainOf(length));
    const int64_t lane_bytes = length * scratch_width;
    BufferPtr scratch;
    if (lane_bytes > 0) {
      FARHAND_ASSIGN_OR_RETURN(scratch,
                               call_.AllocateScratch(lanes * lane_bytes));
    }
    const int threads = lanes == 1 ? call_.team.size() : 1;
    ParallelFor(call_.team, count(), grain, [&](int64_t begin, int64_t end) {
      std::byte* const own = scratch == nullptr
                                 ? nullptr
                                 : scratch->data() + begin / grain * lane_bytes;
      plan_.lines.ForEachIn(
          begin, end,
          [&](const LoopNest::Offsets& at) { run(at, own, threads); },
          call_.team.cancelled);
    });
    return absl::OkStatus();
  }

  const KernelCall& call_;
  const AxisPlan plan_;
};

// A sort or a partition, of either the values or their indices.
template <bool kIndices>
absl::Status OrderLines(const KernelCall& call) {
  const StridedTensor& output = call.outputs[0];
  if (output.spec.elements() == 0) return absl::OkStatus();
  const SortLines lines(call);
  const int64_t width = ByteWidth(output.dtype());
  const int64_t stride = lines.output_stride();
  const RowFunction copy = CopyRow(output.dtype(), output.dtype());
  return lines.ForEach(
      FindScalarAttr<bool>(call.attrs, "descending").value_or(false),
      stride == 1 ? 0 : width,
      [&]<typename T>(const SortLine<T>& line, int64_t offset,
                      std::byte* scratch) {
        std::byte* const place = output.data() + offset * width;
        std::byte* const out = stride == 1 ? place : scratch;
        if constexpr (kIndices) {
          OrderIndices(line, reinterpret_cast<uint64_t*>(out));
        } else {
          OrderValues(line, reinterpret_cast<T*>(out));
        }
        if (stride != 1) copy({place, out}, {line.length, {stride, 1}});
      });
}

absl::Status TopK(const KernelCall& call) {
  if (call.outputs[0].spec.elements() == 0) return absl::OkStatus();
  const SortLines lines(call);
  const int64_t k = call.outputs[0].spec.elements() / lines.count();
  return lines.ForEach(
      /*descending=*/true, sizeof(uint64_t),
      [&]<typename T>(const SortLine<T>& line, int64_t offset,
                      std::byte* scratch) {
        const Ranking ranking(line, reinterpret_cast<uint64_t*>(scratch));
        if (k < line.length) ranking.Select(0, line.length, k);
        ranking.Sort(0, k);
        for (int64_t i = 0; i < k; ++i) {
          const int64_t place = offset + i * lines.output_stride();
          const int64_t index = ranking.IndexAt(i);
          std::memcpy(call.outputs[0].data() + place * sizeof(T), &line[index],
                      sizeof(T));
          reinterpret_cast<int64_t*>(call.outputs[1].data())[place] = index;
        }
      });
}

}  // namespace

void AddSortKernels(KernelTable& table) {
  table.insert({{"sort", OrderLines<false>},
                {"argsort", OrderLines<true>},
                {"_partition", OrderLines<false>},
                {"_argpartition", OrderLines<true>},
                {"top_k", TopK}});
}

}  // namespace farhand::internal::cpu
