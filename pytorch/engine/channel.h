#ifndef FARHAND_PYTORCH_ENGINE_CHANNEL_H_
#define FARHAND_PYTORCH_ENGINE_CHANNEL_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "pytorch/wire/pipe.h"

namespace farhand::pytorch {

// The engine's end of its sockets, with buffers. If the worker has gone, any
// method ends the process. Thread-compatible.
class Channel {
 public:
  // Sends what is buffered before it waits.
  void Read(void* data, size_t size);
  void Skip(size_t size);
  std::string ReadText(size_t size);

  // Waits for a request to begin. Returns false if none has after so long.
  bool AwaitRequest(int milliseconds);

  void Write(const Reply& reply, std::string_view payload = {});
  void Flush();

  // Sends a claim, and waits for the answer.
  Grant Claim(const Reply& claim);

 private:
  std::vector<char> input_ = std::vector<char>(256 << 10);
  std::string_view unread_;  // The rest of `input_`.
  std::string output_;
};

// Tells the worker why, and ends the process.
[[noreturn]] void Die(std::string_view last_words);

}  // namespace farhand::pytorch

#endif  // FARHAND_PYTORCH_ENGINE_CHANNEL_H_
