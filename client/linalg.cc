#include "client/linalg.h"

#include "client/session_core.h"

namespace farhand {

using internal::SessionCore;

Tensor Inv(const Tensor& x) { return SessionCore::Apply("inv", {x}); }
Tensor Det(const Tensor& x) { return SessionCore::Apply("det", {x}); }
Tensor SvdVals(const Tensor& x) { return SessionCore::Apply("svdvals", {x}); }
Tensor EigValsH(const Tensor& x) { return SessionCore::Apply("eigvalsh", {x}); }
Tensor EigVals(const Tensor& x) { return SessionCore::Apply("eigvals", {x}); }

Tensor Cholesky(const Tensor& x, bool upper) {
  return SessionCore::Apply("cholesky", {x}, {{"upper", upper}});
}
Tensor Solve(const Tensor& a, const Tensor& b) {
  return SessionCore::Apply("solve", {a, b});
}

std::array<Tensor, 2> SLogDet(const Tensor& x) {
  return SessionCore::Split<2>("slogdet", x);
}
std::array<Tensor, 2> Eigh(const Tensor& x) {
  return SessionCore::Split<2>("eigh", x);
}
std::array<Tensor, 2> Eig(const Tensor& x) {
  return SessionCore::Split<2>("eig", x);
}
std::array<Tensor, 2> Qr(const Tensor& x, bool full) {
  return SessionCore::Split<2>("qr", x, {{"full", full}});
}
std::array<Tensor, 3> Svd(const Tensor& x, bool full) {
  return SessionCore::Split<3>("svd", x, {{"full", full}});
}

}  // namespace farhand
