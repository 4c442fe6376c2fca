#include "python/native/array.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "python/native/issue.h"

namespace farhand::internal::python {

struct Array::Storage {
  void ForgetReads() {
    ++version;
    reads.clear();
  }

  Tensor value;
  uint64_t version = 0;
  absl::flat_hash_map<const Window*, Tensor> reads;
};

struct Array::Window {
  ~Window() { storage->reads.erase(this); }

  const std::shared_ptr<Storage> storage;
  const Region region;
  const bool writable;
};

Array::Array(Tensor value) : value_(std::move(value)) {}
Array::Array(std::unique_ptr<Window> window) : window_(std::move(window)) {}
Array::Array(Array&&) noexcept = default;
Array::~Array() = default;

const Tensor& Array::Base() const {
  return *window_ != nullptr ? (*window_)->storage->value : *value_;
}

const Shape& Array::shape() const {
  return *window_ != nullptr ? (*window_)->region.shape : value_->shape();
}

// In row-major order.
bool Array::CoversStorage() const {
  if (*window_ == nullptr) return true;
  const auto& [shape, strides, offset] = (*window_)->region;
  int64_t covered = 1;
  for (size_t axis = shape.size(); axis-- > 0; covered *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != covered) return false;
  }
  return covered == NumElements(Base().shape());
}

Tensor Array::Read() const {
  RaiseIfForked();
  const bool whole = CoversStorage();
  if (whole && (*window_ == nullptr || shape() == Base().shape()))
    return Base();
  const Window& window = **window_;
  Storage& storage = *window.storage;
  if (const auto found = storage.reads.find(&window);
      found != storage.reads.end())
    return found->second;

  const uint64_t version = storage.version;
  Tensor read = Issue([&, base = storage.value] {
    return whole ? Reshape(base, window.region.shape)
                 : AsStrided(base, window.region);
  });
  if (storage.version == version && SessionCore::WasIssued(read))
    storage.reads.emplace(&window, read);
  return read;
}

// A copy of a part must not keep the whole alive.
Array Array::Copy() const {
  Tensor value = Read();
  if (CoversStorage() && value.status().ok()) return Array(std::move(value));
  return Array(Issue([&] { return Cast(value, value.dtype()); }));
}

const Region& Array::region() {
  if (*window_ == nullptr) {
    Region whole = {shape(), RowMajorStrides(shape())};
    *window_ = std::make_unique<Window>(
        std::make_shared<Storage>(std::move(*value_)), std::move(whole), true);
  }
  return (*window_)->region;
}

Array Array::View(Region region, bool writable) {
  OrRaise(TensorSpec{dtype(), region.shape}.Validate());
  if (region.strides.size() != region.shape.size())
    Raise(PyExc_ValueError, "shape and strides differ in length");
  this->region();
  return Array(std::make_unique<Window>((*window_)->storage, std::move(region),
                                        writable && (*window_)->writable));
}

// ---- Writes ----

Array::Storage& Array::StorageToWrite() {
  RaiseIfForked();
  region();
  if (!(*window_)->writable)
    Raise(PyExc_ValueError, "assignment destination is read-only");
  return *(*window_)->storage;
}

Tensor Array::Fitted(const Operand& value, size_t rank) const {
  Tensor fitted =
      Issue([&, session = session(), dtype = dtype(), device = device()] {
        return session->Convert(value, dtype, device);
      });
  Shape shape = fitted.shape();
  while (shape.size() > rank && shape[0] == 1) shape.erase(shape.begin());
  return shape == fitted.shape()
             ? fitted
             : Issue([&] { return Reshape(fitted, shape); });
}

// Copying the part spares copying the whole.
Tensor Array::Apart(const Array& source) const {
  const bool shared = *window_ != nullptr && *source.window_ != nullptr &&
                      (*window_)->storage == (*source.window_)->storage;
  return shared ? source.Copy().Read() : source.Read();
}

bool Array::TryUpdate(const Tensor& values,
                      absl::FunctionRef<absl::Status(Tensor&)> attempt) {
  Storage& storage = StorageToWrite();
  storage.ForgetReads();  // They would share the buffer, and force a copy.
  const CancelScope keep_the_gil(nullptr);
  const absl::Status status = attempt(storage.value);
  if (!absl::IsDeadlineExceeded(status) || !values.status().ok() ||
      !storage.value.status().ok()) {
    OrRaise(status);
    return true;
  }
  Issue([&] { return SessionCore::Apply("contiguous", {values}); });  // Waits.
  return false;
}

bool Array::TryAssign(const Tensor& values) {
  const Region& place = region();
  return TryUpdate(values, [&](Tensor& base) {
    return session()->TryUpdate(base, "assign", {values},
                                {{"shape", place.shape},
                                 {"strides", place.strides},
                                 {"offset", place.offset}});
  });
}

void Array::Write(const Operand& value) {
  const Tensor values = Fitted(value, shape().size());
  const CallerOrigin origin;
  while (!TryAssign(values)) {
  }
}

void Array::Write(const Array& source) {
  const Storage& storage = StorageToWrite();
  const Window* const other = source.window_->get();
  // `x[i] += y` ends by writing a view to itself.
  if (other == nullptr || other->storage.get() != &storage ||
      other->region != region())
    Write(Apart(source));
}

uint64_t Array::version() { return StorageToWrite().version; }

bool Array::Replace(Tensor value, uint64_t version) {
  Storage& storage = StorageToWrite();
  if (storage.version != version) return false;
  if (!CoversStorage()) return TryAssign(value);
  storage.ForgetReads();
  storage.value = std::move(value);
  return true;
}

void Array::Scatter(const Tensor& positions, const Array& values) {
  const Tensor fitted = Fitted(Apart(values), positions.shape().size());
  const Tensor indices = Issue([&, session = session(), device = device()] {
    return session->Convert(positions, DType::kInt64, device);
  });
  const auto scatter = [&](Tensor& base) {
    if (base.shape().size() != 1)
      FARHAND_RETURN_IF_ERROR(session()->TryUpdate(
          base, "reshape", {}, {{"shape", Shape{NumElements(base.shape())}}}));
    return session()->TryUpdate(base, "scatter", {fitted, indices}, {});
  };
  const CallerOrigin origin;
  while (!TryUpdate(fitted, scatter)) {
  }
}

}  // namespace farhand::internal::python
