#ifndef FARHAND_DEVICE_COPIER_H_
#define FARHAND_DEVICE_COPIER_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "device/stream.h"
#include "tensor/buffer.h"

namespace farhand::internal {

// Bytes within a buffer.
struct BufferSlice {
  std::byte* data() const { return buffer->data() + offset; }

  BufferPtr buffer;
  int64_t offset = 0;
  int64_t size = 0;
};

// Moves bytes to and from a device whose memory the host must not touch.
// Thread-safe; call with no lock held.
//
// No method blocks. A source on a device must have been filled. Each calls
// `done` once, on any thread, after it has let go of its buffers.
class Copier {
 public:
  using Done = absl::AnyInvocable<void(absl::Status) &&>;

  virtual ~Copier() = default;

  // `to` must stay valid until `done` is called.
  virtual void ToHost(std::shared_ptr<Stream> stream, BufferSlice from,
                      std::byte* to, Done done) = 0;
  virtual void FromHost(std::shared_ptr<Stream> stream, absl::Cord from,
                        BufferSlice to, Done done) = 0;
  virtual void FromPeer(std::shared_ptr<Stream> stream, BufferSlice from,
                        int from_ordinal, BufferSlice to, Done done) = 0;
};

}  // namespace farhand::internal

#endif  // FARHAND_DEVICE_COPIER_H_
