// Factorizations of each matrix in a tensor's last two axes, as in
// numpy.linalg. They run on the worker's CPU in double precision, and return
// at once. A matrix that cannot be factored gives InvalidArgument at the read.

#ifndef FARHAND_CLIENT_LINALG_H_
#define FARHAND_CLIENT_LINALG_H_

#include <array>

#include "client/tensor.h"

namespace farhand {

// Reads only the triangle that it returns.
Tensor Cholesky(const Tensor& x, bool upper = false);

// `b` is a vector, or matrices whose batch axes broadcast.
Tensor Solve(const Tensor& a, const Tensor& b);
Tensor Inv(const Tensor& x);

Tensor Det(const Tensor& x);
// The determinant's sign, and the logarithm of its magnitude.
std::array<Tensor, 2> SLogDet(const Tensor& x);

// Q and R. If `full`, Q is square.
std::array<Tensor, 2> Qr(const Tensor& x, bool full = false);

// U, the singular values in falling order, and Vh. If `full`, U and Vh are
// square.
std::array<Tensor, 3> Svd(const Tensor& x, bool full = false);
Tensor SvdVals(const Tensor& x);

// Of Hermitian matrices, from the lower triangle: the eigenvalues in rising
// order, and the eigenvectors as columns.
std::array<Tensor, 2> Eigh(const Tensor& x);
Tensor EigValsH(const Tensor& x);

// Of any square matrices. The results are complex, and in no order.
std::array<Tensor, 2> Eig(const Tensor& x);
Tensor EigVals(const Tensor& x);

}  // namespace farhand

#endif  // FARHAND_CLIENT_LINALG_H_
