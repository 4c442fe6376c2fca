#include "pytorch/backend/transfers.h"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/empty.h>
#include <c10/util/strides.h>

#include <algorithm>
#include <string>
#include <utility>

#include "pytorch/backend/rehearsal.h"
#include "pytorch/backend/remote_op.h"
#include "pytorch/backend/storage.h"

namespace farhand::pytorch {
namespace {

// The most that one instruction carries, either way. An upload is a run of such
// instructions, so it waits for nothing but room in the window.
constexpr int64_t kInlineBytes = 256 << 10;

// The bytes of a tensor on the device whose elements fill a range of memory.
class RemoteBytes {
 public:
  explicit RemoteBytes(const at::Tensor& tensor)
      : storage_(RemoteStorage::Of(tensor)),
        start_(tensor.storage_offset() *
               static_cast<int64_t>(tensor.itemsize())),
        size_(static_cast<int64_t>(tensor.nbytes())),
        is_whole_storage_(tensor.nbytes() == tensor.storage().nbytes()) {}

  const RemoteStorage& storage() const { return storage_; }
  Target& target() const { return *storage_.target(); }
  int64_t size() const { return size_; }

  // How much to move at a time through the worker's own memory. A piece this
  // small is admitted even while earlier work is unfinished.
  int64_t staged_piece() const {
    return std::clamp<int64_t>(target().facts().host_memory_limit / 64,
                               kInlineBytes, 16 << 20);
  }

  Writer WriteAt(int64_t offset, int64_t most) const {
    return Writer(Opcode::kWrite)
        .Number(storage_.id())
        .Number(start_ + offset)
        .Number(is_whole_storage_ && offset == 0)
        .Number(offset + most >= size_);
  }
  Writer ReadAt(int64_t offset, int64_t count) const {
    return Writer(Opcode::kRead)
        .Number(storage_.id())
        .Number(start_ + offset)
        .Number(count);
  }
  RemoteHandlePtr ExportAt(int64_t offset, int64_t most) const {
    const int64_t count = std::min(most, size_ - offset);
    return target().Export(ReadAt(offset, count), storage_.alone(),
                           {kBytesDType, {&count, 1}, /*stays_on_host=*/true});
  }

 private:
  const RemoteStorage& storage_;
  const int64_t start_;
  const int64_t size_;
  const bool is_whole_storage_;
};

void Upload(const RemoteBytes& to, const void* from) {
  const std::string_view bytes(static_cast<const char*>(from), to.size());
  for (int64_t offset = 0; offset < to.size(); offset += kInlineBytes)
    to.storage().Issue(to.WriteAt(offset, kInlineBytes),
                       bytes.substr(offset, kInlineBytes));
}

void Download(void* to, const RemoteBytes& from) {
  auto* const bytes = static_cast<char*>(to);
  if (from.size() <= kInlineBytes) {
    const std::string answer = from.storage().Ask(from.ReadAt(0, from.size()));
    TORCH_CHECK(std::ssize(answer) == from.size(), "the worker sent ",
                answer.size(), " of ", from.size(), " bytes");
    answer.copy(bytes, answer.size());
    return;
  }
  // The engine hands over each piece while the one before it is on its way.
  const int64_t piece = from.staged_piece();
  RemoteHandlePtr next = from.ExportAt(0, piece);
  for (int64_t offset = 0; offset < from.size(); offset += piece) {
    const RemoteHandlePtr current =
        std::exchange(next, offset + piece < from.size()
                                ? from.ExportAt(offset + piece, piece)
                                : nullptr);
    from.target().Fetch(*current, bytes + offset);
  }
}

void MoveBetweenWorkers(const RemoteBytes& to, const RemoteBytes& from) {
  const int64_t piece = std::min(to.staged_piece(), from.staged_piece());
  for (int64_t offset = 0; offset < to.size(); offset += piece) {
    to.target().Import(to.WriteAt(offset, piece), to.storage().alone(),
                       *from.ExportAt(offset, piece));
  }
}

// An uninitialized tensor in the same place as `neighbour`.
at::Tensor EmptyBeside(const at::Tensor& neighbour, const Layout& layout) {
  if (IsRemote(neighbour)) {
    return NewTensor(RemoteStorage::Of(neighbour).target(), neighbour.device(),
                     layout);
  }
  return layout.Over(at::empty({layout.StorageBytes()}, c10::kByte).storage(),
                     c10::DispatchKey::CPU);
}

// `tensor` if it has `layout`, and otherwise a copy that does.
at::Tensor InLayout(const at::Tensor& tensor, const Layout& layout) {
  if (layout.Matches(tensor) && !tensor._is_zerotensor()) return tensor;
  return EmptyBeside(tensor, layout).copy_(tensor);
}

void CopyInEngine(const at::Tensor& destination, const at::Tensor& source) {
  static auto& copy = *new RemoteOp(
      c10::Dispatcher::singleton().findSchemaOrThrow("aten::copy_", ""));
  torch::jit::Stack stack = {destination, source, false};
  copy.Call(stack);
}

// The two are in different processes. Only bytes travel, and each end
// rearranges or converts them if it must.
void CopyAcross(const at::Tensor& destination, const at::Tensor& source) {
  Layout layout = Layout::DenseOf(source);
  if (destination.itemsize() < source.itemsize() &&
      destination.sizes() == source.sizes())
    layout = Layout::DenseOf(destination);
  const at::Tensor from = InLayout(source, layout);
  const at::Tensor to = layout.Matches(destination)
                            ? destination
                            : EmptyBeside(destination, layout);
  if (!IsRemote(from)) {
    Upload(RemoteBytes(to), from.const_data_ptr());
  } else if (!IsRemote(to)) {
    Download(to.mutable_data_ptr(), RemoteBytes(from));
  } else {
    MoveBetweenWorkers(RemoteBytes(to), RemoteBytes(from));
  }
  if (!to.is_same(destination)) destination.copy_(to);
}

}  // namespace

at::Tensor& Copy(at::Tensor& destination, const at::Tensor& source,
                 bool /*non_blocking*/) {
  if (Rehearsal::Current() != nullptr) {
    TORCH_CHECK(IsRemote(destination), "only a worker can tell");
    return destination;
  }
  TORCH_CHECK(!destination._is_zerotensor(), "ZeroTensors are immutable");
  TORCH_CHECK(at::is_expandable_to(source.sizes(), destination.sizes()),
              "aten::copy_: a tensor of shape ", source.sizes(),
              " cannot be broadcast to the shape ", destination.sizes());
  at::assert_no_internal_overlap(destination);
  if (destination.numel() == 0) return destination;
  if (source._is_zerotensor()) return destination.zero_();

  const auto target_of = [](const at::Tensor& tensor) -> const Target* {
    return IsRemote(tensor) ? RemoteStorage::Of(tensor).target().get()
                            : nullptr;
  };
  const Target* const to = target_of(destination);
  const Target* const from = target_of(source);
  const bool both_remote = to != nullptr && from != nullptr;
  if (both_remote && to->SharesEngineWith(*from)) {
    CopyInEngine(destination, source);
  } else if (both_remote ? to->facts().session == from->facts().session
                         : destination.is_cpu() || source.is_cpu()) {
    CopyAcross(destination, source);
  } else {
    // Another session, or a GPU of this host.
    destination.copy_(source.cpu());
  }
  return destination;
}

c10::Scalar Item(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.numel() > 0, "an empty tensor has no value");
  at::Tensor local = at::empty({}, tensor.options().device(c10::kCPU));
  return Copy(local, tensor.as_strided({}, {}), /*non_blocking=*/false).item();
}

void FillFromArray(const at::Tensor& tensor, const RemoteHandle& array) {
  const RemoteBytes bytes(tensor);
  bytes.target().Import(bytes.WriteAt(0, bytes.size()), bytes.storage().alone(),
                        array);
}

RemoteHandlePtr CopyToArray(const at::Tensor& tensor, uint8_t dtype) {
  const at::Tensor packed =
      InLayout(tensor, {.dtype = tensor.scalar_type(),
                        .sizes = c10::DimVector(tensor.sizes()),
                        .strides = c10::contiguous_strides(tensor.sizes())});
  const RemoteBytes bytes(packed);
  return bytes.target().Export(
      bytes.ReadAt(0, bytes.size()), bytes.storage().alone(),
      {dtype, packed.sizes(), /*stays_on_host=*/false});
}

}  // namespace farhand::pytorch
