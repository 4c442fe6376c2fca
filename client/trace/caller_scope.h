#ifndef FARHAND_CLIENT_TRACE_CALLER_SCOPE_H_
#define FARHAND_CLIENT_TRACE_CALLER_SCOPE_H_

namespace farhand::internal {

// Each function of the C++ API that may wait makes one of these, so that a
// profile can name the line that called it. It goes by the return address,
// since a std::source_location parameter would change the types of released
// functions.
class CallerScope {
 public:
  // A default argument is evaluated in the function that makes the scope. The
  // outermost scope of a thread counts.
  explicit CallerScope(const void* return_address = __builtin_return_address(0))
      : is_outermost_(current == nullptr) {
    if (is_outermost_) current = return_address;
  }
  CallerScope(const CallerScope&) = delete;
  CallerScope& operator=(const CallerScope&) = delete;
  ~CallerScope() {
    if (is_outermost_) current = nullptr;
  }

  // Null outside any scope.
  static const void* ReturnAddress() { return current; }

 private:
  static constinit inline thread_local const void* current = nullptr;

  const bool is_outermost_;
};

}  // namespace farhand::internal

#endif  // FARHAND_CLIENT_TRACE_CALLER_SCOPE_H_
