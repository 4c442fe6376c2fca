#include "pytorch/engine/channel.h"

#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>

namespace farhand::pytorch {
namespace {

// Larger payloads go straight to and from their tensors.
constexpr size_t kMostBuffered = 64 << 10;
// See Linger() in base/linger.h.
constexpr auto kLingerTime = std::chrono::microseconds(200);

size_t Receive(int fd, void* data, size_t most, int flags) {
  const ssize_t count = TEMP_FAILURE_RETRY(recv(fd, data, most, flags));
  if (count <= 0) _exit(0);
  return count;
}

void SendAll(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        send(kStreamFd, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (count <= 0) _exit(0);
    bytes.remove_prefix(count);
  }
}

bool IsReadable(int milliseconds) {
  pollfd stream = {.fd = kStreamFd, .events = POLLIN};
  return TEMP_FAILURE_RETRY(poll(&stream, 1, milliseconds)) != 0;
}

}  // namespace

void Channel::Read(void* data, size_t size) {
  for (auto* next = static_cast<char*>(data); size > 0;) {
    size_t count = 0;
    if (!unread_.empty()) {
      count = unread_.copy(next, size);
      unread_.remove_prefix(count);
    } else {
      Flush();
      if (size > kMostBuffered) {
        count = Receive(kStreamFd, next, size, MSG_WAITALL);
      } else {
        unread_ = {input_.data(),
                   Receive(kStreamFd, input_.data(), input_.size(), 0)};
      }
    }
    next += count;
    size -= count;
  }
}

void Channel::Skip(size_t size) {
  std::array<char, 4096> ignored;
  for (size_t piece = 0; size > 0; size -= piece)
    Read(ignored.data(), piece = std::min(size, ignored.size()));
}

std::string Channel::ReadText(size_t size) {
  std::string text(size, '\0');
  Read(text.data(), size);
  return text;
}

bool Channel::AwaitRequest(int milliseconds) {
  if (!unread_.empty()) return true;
  Flush();
  const auto give_up = std::chrono::steady_clock::now() + kLingerTime;
  do {
    if (IsReadable(0)) return true;
    sched_yield();
  } while (std::chrono::steady_clock::now() < give_up);
  return IsReadable(milliseconds);
}

void Channel::Write(const Reply& reply, std::string_view payload) {
  output_.append(reinterpret_cast<const char*>(&reply), sizeof(reply));
  if (payload.size() <= kMostBuffered) {
    output_.append(payload);
    return;
  }
  Flush();
  SendAll(payload);
}

void Channel::Flush() {
  SendAll(output_);
  output_.clear();
}

Grant Channel::Claim(const Reply& claim) {
  Write(claim);
  Flush();
  Grant grant = {};
  Receive(kGrantFd, &grant, sizeof(grant), MSG_WAITALL);
  return grant;
}

void Die(std::string_view last_words) {
  send(kLastWordsFd, last_words.data(), last_words.size(),
       MSG_NOSIGNAL | MSG_DONTWAIT);
  _exit(1);
}

}  // namespace farhand::pytorch
