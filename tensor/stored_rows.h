#ifndef FARHAND_TENSOR_STORED_ROWS_H_
#define FARHAND_TENSOR_STORED_ROWS_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "tensor/file.h"
#include "tensor/stored_tensor.h"

namespace farhand::internal {

// `count` indices along a tensor's first axis: first, first + step, and so on.
struct RowChoice {
  uint64_t first = 0;
  uint64_t count = 0;
  uint64_t step = 1;
};

// Finds and reads the bytes of a stored tensor, or of some of its rows. The
// rows make a tensor of their own, in C or Fortran order as the stored one is.
class StoredRows {
 public:
  // The whole tensor, which may have rank 0.
  explicit StoredRows(const StoredTensor& tensor);
  // Fails unless the tensor has all of those rows.
  static absl::StatusOr<StoredRows> Choose(const StoredTensor& tensor,
                                           RowChoice rows);

  const TensorSpec& spec() const { return spec_; }
  bool fortran_order() const { return fortran_order_; }

  // Fills `to` with whole elements, from byte `begin` of the rows on. They come
  // in the order that they are stored in, but little-endian.
  absl::Status Read(const InputFile& file, int64_t begin,
                    absl::Span<std::byte> to) const;

 private:
  // Wanted bytes that are adjacent in the file.
  struct Run {
    int64_t end() const { return offset + size; }
    int64_t offset;
    int64_t size;
  };

  // The run that starts with byte `begin` of the rows, cut off at byte `end`.
  Run RunOf(int64_t begin, int64_t end) const;
  absl::Status Gather(const InputFile& file, int64_t begin,
                      absl::Span<std::byte> to) const;

  TensorSpec spec_;
  bool fortran_order_;
  bool big_endian_;
  int64_t offset_;  // Of the first run in the file.

  // Each column has the same runs. In C order, there is only one column.
  int64_t run_bytes_;
  int64_t runs_in_column_ = 1;
  int64_t run_stride_ = 0;
  int64_t column_stride_ = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_TENSOR_STORED_ROWS_H_
