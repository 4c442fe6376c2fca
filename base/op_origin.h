#ifndef FARHAND_BASE_OP_ORIGIN_H_
#define FARHAND_BASE_OP_ORIGIN_H_

#include <string_view>
#include <utility>

namespace farhand::internal {

// While it lives, an op that this thread issues names `origin`, such as
// "train.py:42", if it fails on its worker. Each origin costs a signature.
class OpOrigin {
 public:
  explicit OpOrigin(std::string_view origin)
      : outer_(std::exchange(innermost, origin)) {}
  OpOrigin(const OpOrigin&) = delete;
  OpOrigin& operator=(const OpOrigin&) = delete;
  ~OpOrigin() { innermost = outer_; }

  // Empty if there is none.
  static std::string_view Current() { return innermost; }

 private:
  static constinit inline thread_local std::string_view innermost;

  const std::string_view outer_;
};

}  // namespace farhand::internal

#endif  // FARHAND_BASE_OP_ORIGIN_H_
