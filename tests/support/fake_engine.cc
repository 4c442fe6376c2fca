// Stands in for the Python of --torch, so that the worker's side of an engine
// can be tested under the sanitizers, and against an engine that misbehaves.
//
// It has one register. An instruction is a word:
//
//   put       the register gets the data, or the error that stands for it
//   get       the result is the register
//   claim N   claims N bytes; the result is "1" or "0"
//   crash, hang, babble, flood
//
// While it is timing, each instruction is a span that is named after the word.

#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <string>

#include "pytorch/wire/pipe.h"

namespace farhand::pytorch {
namespace {

struct Value {
  std::string bytes;
  bool is_error = false;
};

void Receive(int fd, void* data, size_t size) {
  if (size > 0 && recv(fd, data, size, MSG_WAITALL) <= 0) _exit(0);
}

std::string ReceiveText(size_t size) {
  std::string text(size, '\0');
  Receive(kStreamFd, text.data(), size);
  return text;
}

void Send(const Reply& reply, const std::string& payload = "") {
  send(kStreamFd, &reply, sizeof(reply), 0);
  send(kStreamFd, payload.data(), payload.size(), 0);
}

void SendSpan(const std::string& name) {
  const int64_t now =
      std::chrono::steady_clock::now().time_since_epoch().count();
  Span span = {.start = now, .end = now};
  name.copy(span.name.data(), span.name.size());
  Send({.kind = Reply::Kind::kSpans, .size = 1},
       {reinterpret_cast<const char*>(&span), sizeof(span)});
}

Value Execute(const std::string& word, const Value& data) {
  static Value held;
  if (word == "put") held = data;
  if (word == "get") return held;
  if (word == "crash") raise(SIGKILL);
  if (word == "hang") pause();
  if (word == "babble") Send({.kind = Reply::Kind::kClaim, .device = 99});
  if (word == "flood") Send({.kind = Reply::Kind::kSpans, .size = UINT64_MAX});
  if (!word.starts_with("claim ")) return {};
  Send({.kind = Reply::Kind::kLastClaim, .size = std::stoull(word.substr(6))});
  Grant grant = {};
  Receive(kGrantFd, &grant, sizeof(grant));
  return {std::to_string(grant.granted)};
}

[[noreturn]] void Serve() {
  using enum Request::Kind;
  bool timing = false;
  for (Value result;;) {
    Request request = {};
    Receive(kStreamFd, &request, sizeof(request));
    if (request.kind == kReport) {
      if (request.size == 0) result = {};
      Send({.kind = result.is_error ? Reply::Kind::kFailed : Reply::Kind::kDone,
            .size = result.bytes.size()},
           result.bytes);
    } else if (request.kind == kStartTiming || request.kind == kStopTiming) {
      timing = request.kind == kStartTiming;
    } else if (request.kind != kDeclare && request.kind != kRelease) {
      const std::string word = ReceiveText(request.size);
      result = Execute(word, {ReceiveText(request.data_size),
                              request.kind == kInstructionWithoutData});
      if (timing && request.kind == kInstruction) SendSpan(word);
    }
  }
}

}  // namespace
}  // namespace farhand::pytorch

int main() { farhand::pytorch::Serve(); }
