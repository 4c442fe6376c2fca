#include "client/linalg.h"

#include "client/core/apply.h"

namespace farhand {

using internal::Apply;
using internal::ApplyMany;

Tensor Inv(const Tensor& x) { return Apply("inv", {x}); }
Tensor Det(const Tensor& x) { return Apply("det", {x}); }
Tensor SvdVals(const Tensor& x) { return Apply("svdvals", {x}); }
Tensor EigValsH(const Tensor& x) { return Apply("eigvalsh", {x}); }
Tensor EigVals(const Tensor& x) { return Apply("eigvals", {x}); }

Tensor Cholesky(const Tensor& x, bool upper) {
  return Apply("cholesky", {x}, {{"upper", upper}});
}
Tensor Solve(const Tensor& a, const Tensor& b) {
  return Apply("solve", {a, b});
}

std::array<Tensor, 2> SLogDet(const Tensor& x) {
  return ApplyMany<2>("slogdet", x);
}
std::array<Tensor, 2> Eigh(const Tensor& x) { return ApplyMany<2>("eigh", x); }
std::array<Tensor, 2> Eig(const Tensor& x) { return ApplyMany<2>("eig", x); }
std::array<Tensor, 2> Qr(const Tensor& x, bool full) {
  return ApplyMany<2>("qr", x, {{"full", full}});
}
std::array<Tensor, 3> Svd(const Tensor& x, bool full) {
  return ApplyMany<3>("svd", x, {{"full", full}});
}

}  // namespace farhand
