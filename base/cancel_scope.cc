#include "base/cancel_scope.h"

#include <utility>

namespace farhand {
namespace {

constinit thread_local CancelScope* innermost_scope = nullptr;

}  // namespace

CancelScope::CancelScope(std::function<bool()> cancelled)
    : CancelScope(std::move(cancelled), nullptr) {}

CancelScope::CancelScope(std::function<bool()> cancelled,
                         internal::WaitListener* listener)
    : cancelled_(std::move(cancelled)),
      listener_(listener),
      outer_(std::exchange(innermost_scope, this)) {}

CancelScope::~CancelScope() { innermost_scope = outer_; }

CancelScope* CancelScope::Active() {
  return innermost_scope != nullptr && innermost_scope->cancelled_ != nullptr
             ? innermost_scope
             : nullptr;
}

}  // namespace farhand
