#include "tensor/stored_rows.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "base/errors.h"
#include "base/status_macros.h"
#include "tensor/dtype_kind.h"

namespace farhand::internal {
namespace {

static_assert(std::endian::native == std::endian::little);

// Runs that are less than a page apart share one read, since the disk could not
// skip the gap anyway, and a system call for each would be far slower.
constexpr int64_t kPageBytes = 4096;
constexpr int64_t kMostSharedReadBytes = 256 << 10;

}  // namespace

StoredRows::StoredRows(const StoredTensor& tensor)
    : spec_(tensor.spec),
      fortran_order_(tensor.fortran_order),
      big_endian_(tensor.big_endian),
      offset_(tensor.offset),
      run_bytes_(tensor.spec.bytes()) {}

absl::StatusOr<StoredRows> StoredRows::Choose(const StoredTensor& tensor,
                                              RowChoice rows) {
  const TensorSpec& whole = tensor.spec;
  if (whole.rank() == 0) return Invalid(whole.ToString(), " has no rows");
  const uint64_t height = whole.shape[0];
  const uint64_t left = height - std::min(rows.first, height);
  if (rows.step == 0 || rows.first > height ||
      rows.count > (left == 0 ? 0 : (left - 1) / rows.step + 1)) {
    return Invalid(whole.ToString(), " does not have ", rows.count,
                   " rows from row ", rows.first, " in steps of ", rows.step);
  }
  StoredRows chosen(tensor);
  if (rows.count == height) return chosen;

  const auto count = static_cast<int64_t>(rows.count);
  // How much of one row lies together in the file.
  const int64_t cell_bytes = tensor.fortran_order
                                 ? ByteWidth(whole.dtype)
                                 : whole.bytes() / whole.shape[0];
  chosen.spec_.shape[0] = count;
  chosen.offset_ += static_cast<int64_t>(rows.first) * cell_bytes;
  chosen.column_stride_ = whole.shape[0] * cell_bytes;
  if (rows.step == 1 || count <= 1) {
    chosen.run_bytes_ = count * cell_bytes;
  } else {
    chosen.run_bytes_ = cell_bytes;
    chosen.runs_in_column_ = count;
    chosen.run_stride_ = static_cast<int64_t>(rows.step) * cell_bytes;
  }
  return chosen;
}

StoredRows::Run StoredRows::RunOf(int64_t begin, int64_t end) const {
  const int64_t run = begin / run_bytes_;
  const int64_t skipped = begin % run_bytes_;
  return {offset_ + run / runs_in_column_ * column_stride_ +
              run % runs_in_column_ * run_stride_ + skipped,
          std::min(run_bytes_ - skipped, end - begin)};
}

absl::Status StoredRows::Gather(const InputFile& file, int64_t begin,
                                absl::Span<std::byte> to) const {
  const int64_t end = begin + std::ssize(to);
  std::byte* destination = to.data();
  std::vector<Run> runs;
  std::vector<std::byte> shared;
  while (begin < end) {
    runs.clear();
    for (; begin < end; begin += runs.back().size) {
      const Run next = RunOf(begin, end);
      if (!runs.empty() && (next.offset - runs.back().end() >= kPageBytes ||
                            next.end() - runs[0].offset > kMostSharedReadBytes))
        break;
      runs.push_back(next);
    }
    const int64_t offset = runs[0].offset;
    const int64_t size = runs.back().end() - offset;
    if (runs.size() == 1) {
      FARHAND_RETURN_IF_ERROR(file.Read(offset, destination, size, "the data"));
      destination += size;
      continue;
    }
    shared.resize(size);
    FARHAND_RETURN_IF_ERROR(file.Read(offset, shared.data(), size, "the data"));
    for (const Run& run : runs) {
      std::memcpy(destination, &shared[run.offset - offset], run.size);
      destination += run.size;
    }
  }
  return absl::OkStatus();
}

absl::Status StoredRows::Read(const InputFile& file, int64_t begin,
                              absl::Span<std::byte> to) const {
  FARHAND_RETURN_IF_ERROR(Gather(file, begin, to));
  if (!big_endian_) return absl::OkStatus();
  const int width = PartWidth(spec_.dtype);
  for (std::byte* part = to.begin(); part != to.end(); part += width)
    std::reverse(part, part + width);
  return absl::OkStatus();
}

}  // namespace farhand::internal
