#include "python/native/array.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "python/native/issue.h"

namespace farhand::internal::python {

struct Array::Window {
  ~Window() { storage->reads().erase(this); }

  const std::shared_ptr<Storage> storage;
  const Region region;
  const bool writable;
};

Array::Array(Tensor value) : value_(std::move(value)) {}
Array::Array(std::unique_ptr<Window> window) : window_(std::move(window)) {}
Array::Array(Array&&) noexcept = default;
Array::~Array() = default;

const Tensor& Array::Base() const {
  return *window_ != nullptr ? (*window_)->storage->value() : *value_;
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
  if (*window_ == nullptr) return *value_;
  const Window& window = **window_;
  Storage& storage = *window.storage;
  Tensor base = storage.Read();
  const bool whole = CoversStorage();
  if (whole && shape() == base.shape()) return base;
  if (const auto found = storage.reads().find(&window);
      found != storage.reads().end())
    return found->second;

  const uint64_t version = storage.version();
  Tensor read = Issue([&] {
    return whole ? Reshape(base, window.region.shape)
                 : AsStrided(base, window.region);
  });
  if (storage.version() == version && SessionCore::WasIssued(read))
    storage.reads().emplace(&window, read);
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

Storage& Array::StorageToWrite() {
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

bool Array::IsSameView(const Array& other) const {
  return this == &other || (*window_ != nullptr && *other.window_ != nullptr &&
                            (*window_)->storage == (*other.window_)->storage &&
                            (*window_)->region == (*other.window_)->region);
}

// If `source` is a view of this array, it is copied first. Otherwise it would
// keep the old buffer alive, and the write would have to copy the whole array.
Tensor Array::Apart(const Array& source) const {
  const bool shared = *window_ != nullptr && *source.window_ != nullptr &&
                      (*window_)->storage == (*source.window_)->storage;
  return shared ? source.Copy().Read() : source.Read();
}

Attrs Array::RegionAsAttrs() {
  const auto& [shape, strides, offset] = region();
  return {{"shape", shape}, {"strides", strides}, {"offset", offset}};
}

void Array::Write(const Operand& value) {
  const Tensor values = Fitted(value, shape().size());
  const CallerOrigin origin;
  OrRaise(StorageToWrite().Write("assign", {values}, RegionAsAttrs()));
}

void Array::Write(const Array& source) {
  StorageToWrite();
  // `x[i] += y` ends by writing a view to itself.
  if (!IsSameView(source)) Write(Apart(source));
}

void Array::Scatter(const Tensor& positions, const Array& values) {
  const Tensor fitted = Fitted(Apart(values), positions.shape().size());
  const Tensor indices = Issue([&, session = session(), device = device()] {
    return session->Convert(positions, DType::kInt64, device);
  });
  const CallerOrigin origin;
  Storage& storage = StorageToWrite();
  // A storage's shape changes in no other way, so it stays flat.
  if (const Shape flat = {NumElements(Base().shape())}; Base().shape() != flat)
    OrRaise(storage.Write("reshape", {}, {{"shape", flat}}));
  OrRaise(storage.Write("scatter", {fitted, indices}, {}));
}

// ---- Arithmetic in place ----

namespace {

// As for any other arithmetic, only a closed session shows at the call.
void RefuseUnlessIssued(Storage& storage, const absl::Status& status) {
  if (absl::IsFailedPrecondition(status) && WriteTokenOf(status) == 0)
    Raise(status);
  if (!status.ok()) storage.Refuse(status);
}

}  // namespace

bool Array::Combine(std::string_view op, const Tensor* operand, DType dtype) {
  Storage& storage = StorageToWrite();
  const CallerOrigin origin;
  // Another thread may flatten the storage while this one waits for room.
  std::optional<absl::Status> status;
  while (!status.has_value()) {
    if (CoversStorage() && shape() == Base().shape() &&
        dtype == this->dtype() &&
        (operand == nullptr || operand->dtype() == dtype)) {
      status =
          storage.TryWrite(op, {operand != nullptr ? *operand : Base()}, {});
      continue;
    }
    Attrs attrs = RegionAsAttrs();
    attrs.insert(
        {{"op", std::ranges::find(kCombinableOps, op) - kCombinableOps.begin()},
         {"dtype", dtype}});
    status = operand != nullptr
                 ? storage.TryWrite(kCombineOp, {*operand}, attrs)
                 : storage.TryWrite(kCombineOp, {}, attrs);
  }
  if (absl::IsUnimplemented(*status)) return false;
  RefuseUnlessIssued(storage, *status);
  return true;
}

uint64_t Array::version() { return StorageToWrite().version(); }

bool Array::WriteResult(const Tensor& result, uint64_t version) {
  Storage& storage = StorageToWrite();
  const CallerOrigin origin;
  const std::optional<absl::Status> status =
      storage.version() == version
          ? storage.TryWrite("assign", {result}, RegionAsAttrs())
          : std::nullopt;
  if (status.has_value()) RefuseUnlessIssued(storage, *status);
  return status.has_value();
}

}  // namespace farhand::internal::python
