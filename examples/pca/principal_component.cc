#include "examples/pca/principal_component.h"

#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"

namespace pca {
namespace {

using farhand::HostTensor;
using farhand::Tensor;

constexpr int kStepsBetweenChecks = 50;
constexpr int kMaxSteps = 20'000;
constexpr double kTolerance = 1e-9;

Tensor Norm(const Tensor& vector) { return Sqrt(MatMul(vector, vector)); }

absl::StatusOr<std::vector<double>> FetchValues(const Tensor& tensor) {
  FARHAND_ASSIGN_OR_RETURN(const HostTensor host, tensor.Fetch());
  FARHAND_ASSIGN_OR_RETURN(const auto values, host.values<double>());
  return std::vector<double>(values.begin(), values.end());
}

absl::StatusOr<HostTensor> RandomVector(int64_t size) {
  std::mt19937 random(1);
  std::vector<double> values(size);
  for (double& value : values)
    value = std::normal_distribution<double>()(random);
  return HostTensor::FromVector({size}, std::move(values));
}

}  // namespace

absl::StatusOr<Component> FindFirstComponent(const farhand::Session& session,
                                             const Tensor& top,
                                             const Tensor& bottom) {
  const int64_t rows = top.shape()[0] + bottom.shape()[0];
  Tensor a = Cast(top, farhand::DType::kFloat64);
  Tensor b = Cast(bottom, farhand::DType::kFloat64);
  // An op runs where its first input is, so each + below brings the second
  // worker's partial result to the first, and the result goes back as a mirror.
  const Tensor mean = (Sum(a, {0}) + Sum(b, {0})) / rows;
  a = a - mean;
  b = b - mean;
  const Tensor a_transposed = Transpose(a);
  const Tensor b_transposed = Transpose(b);

  FARHAND_ASSIGN_OR_RETURN(const HostTensor start,
                           RandomVector(top.shape()[1]));
  Tensor direction = session.Upload(start, top.device());
  for (int steps = kStepsBetweenChecks; steps <= kMaxSteps;
       steps += kStepsBetweenChecks) {
    Tensor previous;
    Tensor length;
    for (int i = 0; i < kStepsBetweenChecks; ++i) {  // Nothing in here waits.
      const Tensor image = MatMul(a_transposed, MatMul(a, direction)) +
                           MatMul(b_transposed, MatMul(b, direction));
      length = Norm(image);
      previous = direction;
      direction = image / length;
    }
    FARHAND_ASSIGN_OR_RETURN(const std::vector<double> change,
                             FetchValues(Norm(direction - previous)));
    if (std::isnan(change[0])) {
      return absl::InvalidArgumentError(
          "the matrix has no principal component: its rows are all alike, or "
          "it holds NaN or infinity");
    }
    if (change[0] > kTolerance) continue;
    Component component = {.iterations = steps};
    FARHAND_ASSIGN_OR_RETURN(component.direction, FetchValues(direction));
    FARHAND_ASSIGN_OR_RETURN(const std::vector<double> variance,
                             FetchValues(length / (rows - 1)));
    component.variance = variance[0];
    return component;
  }
  return absl::OutOfRangeError(absl::StrCat(
      "no convergence in ", kMaxSteps,
      " iterations: the first two components have nearly equal variance"));
}

}  // namespace pca
