#include "tests/cuda/op_costs.h"

#include <functional>
#include <random>
#include <utility>

#include "client/farhand.h"
#include "tests/support/cuda/stand_in.h"
#include "tools/embedded.h"

namespace farhand::internal {
namespace {

constexpr int64_t kRows = 256;
constexpr int64_t kColumns = 768;

// Random values in [0, 1), since some kernels branch on them.
absl::StatusOr<Tensor> Uniform(const Session& session, const Device& gpu,
                               int64_t count) {
  std::mt19937 random(count);
  std::vector<float> values(count);
  for (float& value : values)
    value = static_cast<float>(random() >> 8) * 0x1p-24F;
  FARHAND_ASSIGN_OR_RETURN(const HostTensor host,
                           HostTensor::FromVector({count}, std::move(values)));
  return session.Upload(host, gpu);
}

absl::StatusOr<OpCost> Measure(const std::string& op,
                               const std::function<Tensor()>& run) {
  stand_in::ResetCounters();
  FARHAND_RETURN_IF_ERROR(run().Wait());
  OpCost cost = {op};
  int64_t instructions = 0;
  for (const stand_in::KernelCounts& kernel : stand_in::GetCounters().kernels) {
    instructions += kernel.instructions;
    cost.launches += kernel.launches;
  }
  cost.instructions_per_element =
      static_cast<double>(instructions) / (kRows * kColumns);
  return cost;
}

}  // namespace

absl::StatusOr<std::vector<OpCost>> MeasureOpCosts() {
  FARHAND_ASSIGN_OR_RETURN(const Session session, ConnectEmbedded());
  FARHAND_ASSIGN_OR_RETURN(const Device gpu, session.FindDevice("/gpu:0"));
  FARHAND_ASSIGN_OR_RETURN(Tensor x, Uniform(session, gpu, kRows * kColumns));
  FARHAND_ASSIGN_OR_RETURN(Tensor bias, Uniform(session, gpu, kColumns));
  FARHAND_ASSIGN_OR_RETURN(Tensor rows, Uniform(session, gpu, kRows));
  x = Cast(Reshape(x * 4 - 2, {kRows, kColumns}), DType::kBFloat16);
  bias = Cast(bias, DType::kBFloat16);
  rows = Cast(rows * kRows, DType::kInt64);
  for (const Tensor& input : {x, bias, rows})
    FARHAND_RETURN_IF_ERROR(input.Wait());

  const std::pair<std::string, std::function<Tensor()>> ops[] = {
      {"x + x", [&] { return x + x; }},
      {"x + 1", [&] { return x + 1; }},
      {"x + bias", [&] { return x + bias; }},
      {"gather of rows", [&] { return Gather(x, rows); }},
      {"row sum", [&] { return Sum(x, {1}); }},
      {"layer_norm", [&] { return LayerNorm(x, bias, bias); }},
      {"softmax", [&] { return Softmax(x); }},
      {"top_k, k = 5", [&] { return TopK(x, 5)[0]; }}};
  std::vector<OpCost> costs;
  for (const auto& [op, run] : ops) {
    FARHAND_ASSIGN_OR_RETURN(costs.emplace_back(), Measure(op, run));
  }
  return costs;
}

}  // namespace farhand::internal
