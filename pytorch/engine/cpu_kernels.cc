#include "pytorch/engine/cpu_kernels.h"

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/sigmoid_backward.h>
#include <ATen/ops/tanh_backward.h>
#include <ATen/ops/zeros_like.h>
#include <torch/library.h>

#include <optional>
#include <tuple>
#include <vector>

namespace farhand::pytorch {
namespace {

using at::Tensor;
using MaybeTensor = const std::optional<Tensor>&;

bool IsGiven(MaybeTensor tensor) {
  return tensor.has_value() && tensor->defined();
}

Tensor WithBias(const Tensor& gates, MaybeTensor bias) {
  return IsGiven(bias) ? gates + *bias : gates;
}

Tensor BiasGradient(const Tensor& gate_gradient, bool has_bias) {
  return has_bias ? gate_gradient.sum(0) : Tensor();
}

// In each forward cell, the last result is what its backward cell needs.

std::tuple<Tensor, Tensor, Tensor> LstmCell(const Tensor& from_input,
                                            const Tensor& from_hidden,
                                            const Tensor& old_cell,
                                            MaybeTensor input_bias,
                                            MaybeTensor hidden_bias) {
  Tensor activations =
      WithBias(from_hidden, hidden_bias) + WithBias(from_input, input_bias);
  const std::vector<Tensor> gates = activations.chunk(4, 1);
  const Tensor& input = gates.at(0).sigmoid_();
  const Tensor& forget = gates.at(1).sigmoid_();
  const Tensor& candidate = gates.at(2).tanh_();
  const Tensor& output = gates.at(3).sigmoid_();
  Tensor cell = forget * old_cell + input * candidate;
  return {output * cell.tanh(), cell, activations};
}

std::tuple<Tensor, Tensor, Tensor> LstmCellBackward(MaybeTensor hidden_gradient,
                                                    MaybeTensor cell_gradient,
                                                    const Tensor& old_cell,
                                                    const Tensor& cell,
                                                    const Tensor& activations,
                                                    bool has_bias) {
  if (!IsGiven(hidden_gradient) && !IsGiven(cell_gradient)) return {};
  const std::vector<Tensor> gates = activations.chunk(4, 1);
  const Tensor& input = gates.at(0);
  const Tensor& forget = gates.at(1);
  const Tensor& candidate = gates.at(2);
  const Tensor& output = gates.at(3);
  const Tensor d_hidden =
      IsGiven(hidden_gradient) ? *hidden_gradient : at::zeros_like(cell);
  const Tensor squashed = cell.tanh();
  Tensor d_cell = at::tanh_backward(d_hidden * output, squashed);
  if (IsGiven(cell_gradient)) d_cell += *cell_gradient;
  Tensor d_gates = at::cat({at::sigmoid_backward(d_cell * candidate, input),
                            at::sigmoid_backward(d_cell * old_cell, forget),
                            at::tanh_backward(d_cell * input, candidate),
                            at::sigmoid_backward(d_hidden * squashed, output)},
                           1);
  return {d_gates, d_cell * forget, BiasGradient(d_gates, has_bias)};
}

std::tuple<Tensor, Tensor> GruCell(const Tensor& from_input,
                                   const Tensor& from_hidden,
                                   const Tensor& old_hidden,
                                   MaybeTensor input_bias,
                                   MaybeTensor hidden_bias) {
  const std::vector<Tensor> x = WithBias(from_input, input_bias).chunk(3, 1);
  const std::vector<Tensor> h = WithBias(from_hidden, hidden_bias).chunk(3, 1);
  const Tensor reset = (x.at(0) + h.at(0)).sigmoid_();
  const Tensor update = (x.at(1) + h.at(1)).sigmoid_();
  const Tensor candidate = (x.at(2) + reset * h.at(2)).tanh_();
  return {(old_hidden - candidate) * update + candidate,
          at::cat({reset, update, candidate, old_hidden, h.at(2)}, 1)};
}

std::tuple<Tensor, Tensor, Tensor, Tensor, Tensor> GruCellBackward(
    const Tensor& d_hidden, const Tensor& workspace, bool has_bias) {
  const std::vector<Tensor> saved = workspace.chunk(5, 1);
  const Tensor& reset = saved.at(0);
  const Tensor& update = saved.at(1);
  const Tensor& candidate = saved.at(2);
  const Tensor d_update =
      at::sigmoid_backward(d_hidden * (saved.at(3) - candidate), update);
  const Tensor d_candidate =
      at::tanh_backward(d_hidden * (1 - update), candidate);
  const Tensor d_reset = at::sigmoid_backward(d_candidate * saved.at(4), reset);
  Tensor d_input = at::cat({d_reset, d_update, d_candidate}, 1);
  Tensor d_from_hidden = at::cat({d_reset, d_update, d_candidate * reset}, 1);
  return {d_input, d_from_hidden, d_hidden * update,
          BiasGradient(d_input, has_bias),
          BiasGradient(d_from_hidden, has_bias)};
}

TORCH_LIBRARY_IMPL(aten, CPU, library) {
  library.impl("_thnn_fused_lstm_cell", LstmCell);
  library.impl("_thnn_fused_lstm_cell_backward_impl", LstmCellBackward);
  library.impl("_thnn_fused_gru_cell", GruCell);
  library.impl("_thnn_fused_gru_cell_backward", GruCellBackward);
}

}  // namespace

void HistogramOfAnyDType(const c10::OperatorHandle& histc,
                         torch::jit::Stack& stack) {
  const Tensor input = stack.front().toTensor();
  if (!input.is_cpu() || !histc.schema().overload_name().empty() ||
      !c10::isIntegralType(input.scalar_type(), /*includeBool=*/false))
    return histc.callBoxed(stack);
  stack.front() = input.to(c10::kDouble);
  histc.callBoxed(stack);
  stack.front() = stack.front().toTensor().to(input.scalar_type());
}

}  // namespace farhand::pytorch
