// Writes the requests of pytorch/wire/pipe.h.

#ifndef FARHAND_WORKER_TORCH_REQUESTS_H_
#define FARHAND_WORKER_TORCH_REQUESTS_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/errors.h"
#include "pytorch/wire/pipe.h"

namespace farhand::internal {

using RequestKind = pytorch::Request::Kind;

template <typename Struct>
std::string_view BytesOf(const Struct& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// The caller appends `data_size` bytes of data.
inline void AppendInstruction(std::string& requests,
                              std::string_view instruction, size_t data_size,
                              RequestKind kind = RequestKind::kInstruction) {
  requests.append(BytesOf(pytorch::Request{
      .kind = kind, .size = instruction.size(), .data_size = data_size}));
  requests.append(instruction);
}

// An ErrorHeader and its text.
inline std::string ErrorForEngine(const absl::Status& error) {
  const pytorch::ErrorHeader header = {static_cast<uint32_t>(error.raw_code()),
                                       static_cast<uint32_t>(MistakeOf(error)),
                                       WriteTokenOf(error)};
  return absl::StrCat(BytesOf(header), error.message());
}

inline void AppendInstructionWithoutData(std::string& requests,
                                         std::string_view instruction,
                                         const absl::Status& error) {
  const std::string data = ErrorForEngine(error);
  AppendInstruction(requests, instruction, data.size(),
                    RequestKind::kInstructionWithoutData);
  requests.append(data);
}

inline std::string ReportRequest(bool with_result) {
  return std::string(BytesOf(
      pytorch::Request{.kind = RequestKind::kReport, .size = with_result}));
}

inline std::string TextRequest(RequestKind kind, uint32_t device,
                               std::string_view text) {
  const pytorch::Request request = {
      .kind = kind, .device = device, .size = text.size()};
  return absl::StrCat(BytesOf(request), text);
}

}  // namespace farhand::internal

#endif  // FARHAND_WORKER_TORCH_REQUESTS_H_
