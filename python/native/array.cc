#include "python/native/array.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "python/native/issue.h"

namespace farhand::internal::python {

// Where an array lies in the storage that it shares with its views.
struct Array::Alias {
  ~Alias() { storage->reads().erase(this); }

  const std::shared_ptr<Storage> storage;
  const View view;
  const bool writable;
};

Array::Array(Tensor value) : value_(std::move(value)) {}
Array::Array(std::unique_ptr<Alias> alias) : alias_(std::move(alias)) {}
Array::Array(Array&&) noexcept = default;
Array::~Array() = default;

const Tensor& Array::Base() const {
  return *alias_ != nullptr ? (*alias_)->storage->value() : *value_;
}

const Shape& Array::shape() const {
  return *alias_ != nullptr ? (*alias_)->view.shape : value_->shape();
}

Array Array::AsScalar() && {
  is_scalar_ = shape().empty();
  return std::move(*this);
}

// Whether the array is all of its storage, in row-major order.
bool Array::CoversStorage() const {
  if (*alias_ == nullptr) return true;
  const View& view = (*alias_)->view;
  return NumElements(view.shape) == NumElements(Base().shape()) &&
         IsRowMajor(view.shape, view.strides);
}

Tensor Array::Read() const {
  RaiseIfForked();
  if (*alias_ == nullptr) return *value_;
  const Alias& alias = **alias_;
  Storage& storage = *alias.storage;
  Tensor base = storage.Read();
  const bool whole = CoversStorage();
  if (whole && shape() == base.shape()) return base;
  if (const auto found = storage.reads().find(&alias);
      found != storage.reads().end())
    return found->second;

  const uint64_t version = storage.version();
  Tensor read = Issue([&] {
    return whole ? Reshape(base, alias.view.shape)
                 : AsStrided(base, {alias.view.shape, alias.view.strides,
                                    alias.view.offset});
  });
  if (storage.version() == version &&
      binding::FateOf(read) == binding::Fate::kIssued)
    storage.reads().emplace(&alias, read);
  return read;
}

// A copy of a part must not keep the whole alive.
Array Array::Copy() const {
  Tensor value = Read();
  if (CoversStorage() && value.status().ok()) return Array(std::move(value));
  return Array(Issue([&] { return Cast(value, value.dtype()); }));
}

const View& Array::view() {
  if (*alias_ == nullptr) {
    View whole = View::RowMajor(shape());
    *alias_ = std::make_unique<Alias>(
        std::make_shared<Storage>(std::move(*value_)), std::move(whole), true);
  }
  return (*alias_)->view;
}

Array Array::WithView(View view, bool writable) {
  OrRaise(TensorSpec{dtype(), view.shape}.Validate());
  if (view.strides.size() != view.shape.size())
    Raise(PyExc_ValueError, "shape and strides differ in length");
  this->view();
  return Array(std::make_unique<Alias>((*alias_)->storage, std::move(view),
                                       writable && (*alias_)->writable));
}

// ---- Writes ----

Storage& Array::StorageToWrite() {
  RaiseIfForked();
  view();
  if (!(*alias_)->writable)
    Raise(PyExc_ValueError, "assignment destination is read-only");
  return *(*alias_)->storage;
}

Tensor Array::Fitted(const Operand& value, size_t rank) const {
  Tensor fitted =
      Issue([&, session = session(), dtype = dtype(), device = device()] {
        return binding::Convert(session, value, dtype, device);
      });
  Shape shape = fitted.shape();
  while (shape.size() > rank && shape[0] == 1) shape.erase(shape.begin());
  return shape == fitted.shape()
             ? fitted
             : Issue([&] { return Reshape(fitted, shape); });
}

bool Array::IsSameView(const Array& other) const {
  return this == &other || (*alias_ != nullptr && *other.alias_ != nullptr &&
                            (*alias_)->storage == (*other.alias_)->storage &&
                            (*alias_)->view == (*other.alias_)->view);
}

// If `source` is a view of this array, it is copied first. Otherwise it would
// keep the old buffer alive, and the write would have to copy the whole array.
Tensor Array::Apart(const Array& source) const {
  const bool shared = *alias_ != nullptr && *source.alias_ != nullptr &&
                      (*alias_)->storage == (*source.alias_)->storage;
  return shared ? source.Copy().Read() : source.Read();
}

Attrs Array::ViewAsAttrs() {
  const auto& [shape, strides, offset] = view();
  return {{"shape", shape}, {"strides", strides}, {"offset", offset}};
}

void Array::Write(const Operand& value) {
  const Tensor values = Fitted(value, shape().size());
  const CallerOrigin origin;
  OrRaise(StorageToWrite().Write("assign", {values}, ViewAsAttrs()));
}

void Array::Write(const Array& source) {
  StorageToWrite();
  // `x[i] += y` ends by writing a view to itself.
  if (!IsSameView(source)) Write(Apart(source));
}

void Array::WriteAt(std::string_view op, const Array& values,
                    absl::Span<const Tensor> subscript) {
  const Tensor fitted = Fitted(Apart(values), kMaxRank);
  absl::InlinedVector<Operand, 5> others = {fitted};
  others.insert(others.end(), subscript.begin(), subscript.end());
  const CallerOrigin origin;
  OrRaise(StorageToWrite().Write(op, others, ViewAsAttrs()));
}

void Array::Scatter(const Tensor& positions, const Array& values) {
  const Tensor fitted = Fitted(Apart(values), positions.shape().size());
  const Tensor indices = Issue([&, session = session(), device = device()] {
    return binding::Convert(session, positions, DType::kInt64, device);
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
    Attrs attrs = ViewAsAttrs();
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
          ? storage.TryWrite("assign", {result}, ViewAsAttrs())
          : std::nullopt;
  if (status.has_value()) RefuseUnlessIssued(storage, *status);
  return status.has_value();
}

}  // namespace farhand::internal::python
