#include "pytorch/backend/shape_rules.h"

#include <ATen/OpMathType.h>
#include <ATen/WrapDimUtils.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#include <algorithm>
#include <array>
#include <vector>

namespace farhand::pytorch {
namespace {

using at::Tensor;
using torch::jit::Stack;

bool IsGiven(const c10::IValue& optional_tensor) {
  return optional_tensor.isTensor() && optional_tensor.toTensor().defined();
}

Tensor EmptyAs(const Tensor& model, c10::IntArrayRef sizes) {
  return at::empty(sizes, model.options());
}

// ---- Normalization ----

// For the saved mean and deviation. A GPU keeps those of 16-bit floats in 32
// bits, and a CPU does so only if the parameters have 32 bits.
Tensor EmptyStatistic(const Tensor& input, Values parameters,
                      c10::IntArrayRef sizes, bool on_gpu) {
  TORCH_CHECK(input.is_floating_point());
  const c10::ScalarType wide = at::toOpMathType(input.scalar_type());
  bool is_wide = on_gpu;
  for (const c10::IValue& parameter : parameters) {
    if (!IsGiven(parameter)) continue;
    const c10::ScalarType dtype = parameter.toTensor().scalar_type();
    TORCH_CHECK(dtype == input.scalar_type() || dtype == wide);
    is_wide |= dtype == wide;
  }
  return at::empty(sizes,
                   input.options().dtype(is_wide ? wide : input.scalar_type()));
}

// input, normalized_shape, weight, bias, eps
Stack LayerNorm(Values arguments, bool on_gpu) {
  const Tensor& input = arguments[0].toTensor();
  const c10::DimVector normalized = arguments[1].toDimVector();
  const Values parameters = arguments.slice(2, 2);
  const int64_t outer = input.dim() - std::ssize(normalized);
  TORCH_CHECK(!normalized.empty() && outer >= 0 &&
              input.sizes().slice(outer).equals(normalized));
  for (const c10::IValue& parameter : parameters) {
    TORCH_CHECK(!IsGiven(parameter) ||
                parameter.toTensor().sizes().equals(normalized));
  }
  c10::DimVector rows(input.sizes());
  std::fill(rows.begin() + outer, rows.end(), 1);
  const Tensor statistic = EmptyStatistic(input, parameters, rows, on_gpu);
  return {EmptyAs(input, input.sizes()), statistic, statistic};
}

// input, weight, bias, running_mean, running_var, training, momentum, eps
Stack BatchNorm(Values arguments, bool on_gpu) {
  const Tensor& input = arguments[0].toTensor();
  const Values parameters = arguments.slice(1, 4);
  const int64_t channels = input.size(1);
  for (const c10::IValue& parameter : parameters)
    TORCH_CHECK(!IsGiven(parameter) ||
                parameter.toTensor().numel() == channels);
  const Tensor statistic =
      EmptyStatistic(input, parameters,
                     {arguments[5].toBool() || on_gpu ? channels : 0}, on_gpu);
  return {on_gpu ? at::empty_like(input)
                 : at::empty(input.sizes(), input.options(),
                             input.suggest_memory_format()),
          statistic, statistic};
}

// ---- Transformers ----

// self, dim, index
Stack IndexSelect(Values arguments, bool /*on_gpu*/) {
  const Tensor& table = arguments[0].toTensor();
  const Tensor& index = arguments[2].toTensor();
  TORCH_CHECK(index.dim() <= 1 && (index.scalar_type() == c10::kLong ||
                                   index.scalar_type() == c10::kInt));
  c10::DimVector sizes(table.sizes());
  const int64_t dim = at::maybe_wrap_dim(arguments[1].toInt(), table.dim());
  if (table.dim() > 0) sizes[dim] = index.numel();
  return {EmptyAs(table, sizes)};
}

// query, key, value, ...; each is (batch, heads, length, width).
Stack CpuAttention(Values arguments, bool /*on_gpu*/) {
  const Tensor& query = arguments[0].toTensor();
  TORCH_CHECK(query.dim() == 4 && query.is_floating_point());
  const Tensor log_sums =
      at::empty({query.size(0), query.size(2), query.size(1)},
                query.options().dtype(at::toOpMathType(query.scalar_type())));
  return {at::empty_like(query), log_sums.transpose(1, 2)};
}

// query, key, value, bias, compute_log_sumexp, ...
Stack GpuAttention(Values arguments, bool /*on_gpu*/) {
  constexpr int64_t kPadding = 32;
  const Tensor& query = arguments[0].toTensor();
  TORCH_CHECK(query.dim() == 4);
  const int64_t batch = query.size(0);
  const int64_t heads = query.size(1);
  const int64_t length = query.size(2);
  const int64_t padded = (length + kPadding - 1) / kPadding * kPadding;
  const Tensor random_state = at::empty({}, query.options().dtype(c10::kLong));
  return {
      EmptyAs(query, {batch, length, heads, arguments[2].toTensor().size(3)})
          .transpose(1, 2),
      at::empty({batch, heads, arguments[4].toBool() ? padded : 0},
                query.options().dtype(c10::kFloat)),
      random_state, random_state};
}

// ---- Recurrent cells. A state is (batch, width) ----

Tensor EmptyGates(const Tensor& state, int64_t gates) {
  return EmptyAs(state, {state.size(0), gates * state.size(1)});
}

Tensor EmptyBias(const Tensor& state, int64_t gates, bool has_bias) {
  return has_bias ? EmptyAs(state, {gates * state.size(1)}) : Tensor();
}

// input_gates, hidden_gates, state, input_bias, hidden_bias
const Tensor& CheckedState(Values arguments, int64_t gates) {
  const Tensor& state = arguments[2].toTensor();
  for (const c10::IValue& given : arguments.slice(0, 2))
    TORCH_CHECK(given.toTensor().sizes() == EmptyGates(state, gates).sizes());
  return state;
}

Stack LstmCell(Values arguments, bool /*on_gpu*/) {
  const Tensor& state = CheckedState(arguments, 4);
  return {EmptyGates(state, 1), EmptyGates(state, 1), EmptyGates(state, 4)};
}

// grad_hy, grad_cy, cx, cy, workspace, has_bias
Stack LstmCellBackward(Values arguments, bool /*on_gpu*/) {
  if (!IsGiven(arguments[0]) && !IsGiven(arguments[1]))
    return {Tensor(), Tensor(), Tensor()};
  const Tensor& state = arguments[2].toTensor();
  return {EmptyGates(state, 4), EmptyGates(state, 1),
          EmptyBias(state, 4, arguments[5].toBool())};
}

Stack GruCell(Values arguments, bool /*on_gpu*/) {
  const Tensor& state = CheckedState(arguments, 3);
  return {EmptyGates(state, 1), EmptyGates(state, 5)};
}

// grad_hy, workspace, has_bias
Stack GruCellBackward(Values arguments, bool /*on_gpu*/) {
  const Tensor& state = arguments[0].toTensor();
  const Tensor bias = EmptyBias(state, 3, arguments[2].toBool());
  return {EmptyGates(state, 3), EmptyGates(state, 3), EmptyGates(state, 1),
          bias, bias};
}

// ---- Ops that follow a channels-last input or weight ----

void FollowMemoryFormat(const Tensor& input, const Tensor& weight,
                        c10::IValue& result) {
  if (!IsGiven(result)) return;
  c10::MemoryFormat format = input.suggest_memory_format();
  if (format == c10::MemoryFormat::Contiguous)
    format = weight.suggest_memory_format();
  const Tensor& predicted = result.toTensor();
  result = at::empty(predicted.sizes(), predicted.options(), format);
}

// input, weight, ...
void CorrectConvolution(Values arguments, Stack& results) {
  const Tensor& input = arguments[0].toTensor();
  const Tensor& weight = arguments[1].toTensor();
  TORCH_CHECK(input.scalar_type() == weight.scalar_type());
  FollowMemoryFormat(input, weight, results[0]);
}

// grad_output, input, weight, ...
void CorrectConvolutionBackward(Values arguments, Stack& results) {
  for (const int i : {0, 1})
    FollowMemoryFormat(arguments[1].toTensor(), arguments[2].toTensor(),
                       results[i]);
}

void CorrectGroupNorm(Values arguments, Stack& results) {
  const Tensor& input = arguments[0].toTensor();
  FollowMemoryFormat(input, input, results[0]);
}

constexpr auto kShapeRules = std::to_array<ShapeRule>({
    {"native_layer_norm", LayerNorm},
    {"native_batch_norm", BatchNorm},
    {"_native_batch_norm_legit", BatchNorm},
    {"index_select", IndexSelect},
    {"_scaled_dot_product_flash_attention_for_cpu", CpuAttention},
    {"_scaled_dot_product_efficient_attention", GpuAttention},
    {"_thnn_fused_lstm_cell", LstmCell},
    {"_thnn_fused_lstm_cell_backward_impl", LstmCellBackward},
    {"_thnn_fused_gru_cell", GruCell},
    {"_thnn_fused_gru_cell_backward", GruCellBackward},
    {"native_group_norm", nullptr, CorrectGroupNorm},
    {"convolution", nullptr, CorrectConvolution},
    {"convolution_backward", nullptr, CorrectConvolutionBackward},
});

}  // namespace

const ShapeRule* FindShapeRule(std::string_view op) {
  const auto* const rule = std::ranges::find(kShapeRules, op, &ShapeRule::op);
  return rule != kShapeRules.end() ? rule : nullptr;
}

}  // namespace farhand::pytorch
