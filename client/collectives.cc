// The collectives are ordinary ops and moves. See "Collectives" in
// docs/architecture.md.

#include "client/collectives.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "base/errors.h"
#include "client/core/apply.h"
#include "client/core/session_core.h"
#include "client/ops.h"
#include "ops/registry.h"
#include "ops/shape_rules.h"
#include "proto/protocol.h"
#include "tensor/dtype_kind.h"

namespace farhand {
namespace {

using internal::FormatShape;
using internal::HandleOf;
using internal::Invalid;
using internal::TensorAccess;
using internal::TensorSpec;
using internal::WithContext;

const TensorSpec& SpecOf(const Tensor& tensor) {
  return HandleOf(tensor)->spec();
}

// ---- Cutting and joining ----

// A run of positions along an axis.
struct Interval {
  int64_t start;
  int64_t length;

  // Part `index` of `count`, as in numpy.array_split.
  Interval Part(int64_t index, int64_t count) const {
    const int64_t longer = length % count;
    return {start + index * (length / count) + std::min(index, longer),
            length / count + (index < longer ? 1 : 0)};
  }
};

// A view.
Tensor Cut(const Tensor& tensor, Interval interval, int axis = 0) {
  if (internal::WasRefused(tensor) || interval.length == tensor.shape()[axis])
    return tensor;
  std::vector<Range> ranges(axis + 1);
  ranges.back() = {interval.start, interval.start + interval.length};
  return Slice(tensor, ranges);
}

// A row-major vector.
Tensor Flattened(const Tensor& tensor) {
  return tensor.shape().size() == 1 && !TensorAccess::maybe_strided(tensor)
             ? tensor
             : Reshape(tensor, {SpecOf(tensor).elements()});
}

// A view that goes to several devices is packed once, and not for each.
Tensor Packed(const Tensor& tensor) {
  return TensorAccess::maybe_strided(tensor) ? tensor.To(tensor.device())
                                             : tensor;
}

// Unlike an op's own copy of an input, this leaves no mirror behind.
Tensor MovedTo(const Tensor& tensor, const Device& device) {
  return tensor.device() == device ? tensor : tensor.To(device);
}

// The pieces end to end, in `shape`. The result is row-major, and never one of
// the caller's own handles.
Tensor Joined(absl::Span<const Tensor> pieces, const Shape& shape,
              int64_t axis = 0) {
  return Reshape(pieces.size() == 1 ? pieces[0] : Concat(pieces, axis), shape);
}

// ---- Arithmetic ----

// How to reduce `count` tensors of one dtype.
class Reduction {
 public:
  static absl::StatusOr<Reduction> For(ReduceOp op, DType dtype, size_t count) {
    const Reduction reduction(op, dtype, count);
    if (reduction.step_.empty())
      return Invalid("there is no ReduceOp ", static_cast<int>(op));
    if (op == ReduceOp::kMean && !internal::IsInexact(dtype)) {
      return Tagged(internal::Mistake::kType,
                    Invalid("a mean does not fit ", DTypeName(dtype),
                            "; cast the inputs to a floating-point dtype"));
    }
    const TensorSpec element = {dtype, {}};
    FARHAND_RETURN_IF_ERROR((*internal::FindOp(reduction.step_))
                                ->Infer({&element, &element}, {})
                                .status());
    return reduction;
  }

  Tensor Combine(const Tensor& a, const Tensor& b) const {
    return internal::Apply(step_,
                           {Widens(a) ? Cast(a, DType::kFloat32) : a, b});
  }

  // Takes `term` into `total`, which is empty at first.
  void Accumulate(std::optional<Tensor>& total, Tensor term) const {
    if (!total.has_value()) {
      total = std::move(term);
    } else if (!TryInPlace(*total, term)) {
      total = Combine(*total, term);
    }
  }

  Tensor Finish(const Tensor& total) const {
    if (!is_mean_ || count_ == 1) return total;
    const Tensor mean = total / count_;
    return mean.dtype() == dtype_ ? mean : Cast(mean, dtype_);
  }

 private:
  Reduction(ReduceOp op, DType dtype, size_t count)
      : step_(StepOf(op)),
        is_mean_(op == ReduceOp::kMean),
        dtype_(dtype),
        count_(static_cast<int64_t>(count)) {}

  static std::string_view StepOf(ReduceOp op) {
    switch (op) {
      case ReduceOp::kSum:
      case ReduceOp::kMean:
        return "add";
      case ReduceOp::kProd:
        return "multiply";
      case ReduceOp::kMax:
        return "maximum";
      case ReduceOp::kMin:
        return "minimum";
    }
    return "";
  }

  // As in NumPy, a mean of 16-bit floats is summed in float32, lest it
  // overflow.
  bool Widens(const Tensor& total) const {
    return is_mean_ && ByteWidth(total.dtype()) == 2;
  }

  // Lets the worker write into `total`, unless that is an input or a view of
  // one.
  bool TryInPlace(Tensor& total, const Tensor& term) const {
    if (!internal::WasIssued(total) || HandleOf(total).use_count() > 1 ||
        TensorAccess::maybe_strided(total) || Widens(total) ||
        total.dtype() != term.dtype())
      return false;
    return TensorAccess::core(total)
        ->ops()
        .TryUpdate(total, step_, {term}, {}, {})
        .value_or(false);
  }

  std::string_view step_;  // The op that combines two terms.
  bool is_mean_;
  DType dtype_;
  int64_t count_;
};

// ---- Routes ----

// The devices of one call. A *rank* is a position in the call's list. Data
// crosses the network once for each worker, however many ranks that has.
class Group {
 public:
  // The elements of a flattened tensor that one rank is in charge of.
  struct Segment {
    size_t owner;
    Interval elements;
  };

  // The devices must be those of one session.
  explicit Group(std::vector<Device> devices) : devices_(std::move(devices)) {
    absl::flat_hash_map<int, size_t> positions;
    for (size_t rank = 0; rank < devices_.size(); ++rank) {
      const auto [position, is_new] = positions.try_emplace(
          TensorAccess::info(devices_[rank])->worker, workers_.size());
      if (is_new) workers_.emplace_back();
      seats_.push_back(workers_[position->second].size());
      workers_[position->second].push_back(rank);
    }
  }

  static Group Of(absl::Span<const Tensor> tensors) {
    std::vector<Device> devices;
    for (const Tensor& tensor : tensors) devices.push_back(tensor.device());
    return Group(std::move(devices));
  }

  size_t size() const { return devices_.size(); }
  const Device& device(size_t rank) const { return devices_[rank]; }

  bool IsTwoCpus() const {
    return size() == 2 && workers_.size() == 2 &&
           std::ranges::none_of(devices_, [](const Device& device) {
             return TensorAccess::info(device)->is_gpu;
           });
  }

  // Divides a tensor equally among the workers, and each worker's share among
  // its ranks. A small tensor gets fewer segments, and so takes fewer messages.
  // There is at least one.
  std::vector<Segment> Divide(const TensorSpec& spec) const {
    const auto parts_for = [&](Interval interval, int64_t most) {
      const int64_t bytes = interval.length * ByteWidth(spec.dtype);
      return std::min((bytes - 1) / internal::kMaxInlineBytes + 1, most);
    };
    const Interval all = {0, spec.elements()};
    const int64_t shares = parts_for(all, std::ssize(workers_));
    std::vector<Segment> segments;
    for (int64_t worker = 0; worker < shares; ++worker) {
      const Interval share = all.Part(worker, shares);
      const int64_t parts = parts_for(share, std::ssize(workers_[worker]));
      for (int64_t seat = 0; seat < parts; ++seat)
        segments.push_back({workers_[worker][seat], share.Part(seat, parts)});
    }
    return segments;
  }

  // Reduces term(rank) of every rank, on the device of `owner`. The order of
  // the terms is the same for every owner.
  Tensor ReduceAt(size_t owner, const Reduction& reduction,
                  absl::FunctionRef<Tensor(size_t)> term) const {
    std::optional<Tensor> total;
    for (const Ranks& ranks : workers_) {
      const Device& gateway = Gateway(ranks, owner);
      std::optional<Tensor> subtotal;
      for (const size_t rank : ranks)
        reduction.Accumulate(subtotal, MovedTo(term(rank), gateway));
      reduction.Accumulate(
          total, MovedTo(*std::exchange(subtotal, {}), devices_[owner]));
    }
    return reduction.Finish(*total);
  }

  // Appends a copy of `piece` to each rank's list in `pieces`, on that rank's
  // device. `owner` is the rank that has it, or 0 if none does.
  void Spread(const Tensor& piece, size_t owner,
              std::vector<std::vector<Tensor>>& pieces) const {
    for (const Ranks& ranks : workers_) {
      const Tensor arrived = MovedTo(piece, Gateway(ranks, owner));
      for (const size_t rank : ranks)
        pieces[rank].push_back(MovedTo(arrived, devices_[rank]));
    }
  }

 private:
  using Ranks = std::vector<size_t>;

  // The device through which a worker's `ranks` deal with `owner`. On the
  // owner's worker, that is the owner's device.
  const Device& Gateway(const Ranks& ranks, size_t owner) const {
    return devices_[ranks[seats_[owner] % ranks.size()]];
  }

  const std::vector<Device> devices_;
  std::vector<Ranks> workers_;  // In the order of their first ranks.
  std::vector<size_t> seats_;   // Each rank's position among its worker's.
};

// Joins each rank's pieces.
std::vector<Tensor> JoinEach(std::vector<std::vector<Tensor>> pieces,
                             const Shape& shape, int64_t axis = 0) {
  std::vector<Tensor> results;
  results.reserve(pieces.size());
  for (std::vector<Tensor>& of_rank : pieces)
    results.push_back(Joined(std::exchange(of_rank, {}), shape, axis));
  return results;
}

// Gives every rank a tensor of `spec`. segment(s) makes the elements of
// segment s on its owner's device.
std::vector<Tensor> ShareSegments(
    const Group& group, const TensorSpec& spec,
    absl::FunctionRef<Tensor(const Group::Segment&)> segment) {
  const std::vector<Group::Segment> segments = group.Divide(spec);
  // All segments are issued first. A worker that is short of memory runs its
  // tasks in order, and must not put off its own segment for another's copy.
  std::vector<Tensor> made;
  made.reserve(segments.size());
  for (const Group::Segment& each : segments) made.push_back(segment(each));
  std::vector<std::vector<Tensor>> pieces(group.size());
  for (size_t i = 0; i < segments.size(); ++i)
    group.Spread(std::exchange(made[i], {}), segments[i].owner, pieces);
  return JoinEach(std::move(pieces), spec.shape);
}

// An all-reduce in which two CPUs trade their whole inputs. That is as many
// bytes as their segments would be, in one hop, and leaves nothing to join.
// Both run the same op on the same operands, so they get the same bits. A GPU
// might not.
std::vector<Tensor> ReduceOnBoth(absl::Span<const Tensor> flat,
                                 const Reduction& reduction,
                                 const Shape& shape) {
  std::array<std::array<Tensor, 2>, 2> operands = {
      {{flat[0], flat[1].To(flat[0].device())},
       {flat[0].To(flat[1].device()), flat[1]}}};
  std::vector<Tensor> results;
  for (auto& [a, b] : operands) {
    const Tensor total = reduction.Combine(a, b);
    a = b = Tensor();  // The copy is released before Finish() needs memory.
    results.push_back(Reshape(reduction.Finish(total), shape));
  }
  return results;
}

// ---- Checks ----

// An input that was refused has its own error, which is passed on unchanged.
absl::Status CheckMembers(std::string_view call,
                          absl::Span<const Tensor> tensors) {
  if (tensors.empty()) return Invalid(call, ": it needs at least one input");
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (internal::WasRefused(tensors[i])) return tensors[i].status();
    if (TensorAccess::core(tensors[i]) != TensorAccess::core(tensors[0]))
      return Invalid(call, ": its inputs belong to different sessions");
    if (tensors[i].dtype() != tensors[0].dtype()) {
      return Invalid(call, ": the inputs must have one dtype, but input 0 is ",
                     DTypeName(tensors[0].dtype()), " and input ", i, " is ",
                     DTypeName(tensors[i].dtype()));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Reduction> CheckReduction(std::string_view call,
                                         absl::Span<const Tensor> tensors,
                                         ReduceOp op) {
  FARHAND_RETURN_IF_ERROR(CheckMembers(call, tensors));
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i].shape() == tensors[0].shape()) continue;
    return Invalid(call, ": the inputs must have one shape, but input 0 has ",
                   FormatShape(tensors[0].shape()), " and input ", i, " has ",
                   FormatShape(tensors[i].shape()));
  }
  absl::StatusOr<Reduction> reduction =
      Reduction::For(op, tensors[0].dtype(), tensors.size());
  FARHAND_RETURN_IF_ERROR(WithContext(call, reduction.status()));
  return reduction;
}

absl::StatusOr<Shape> ConcatenatedShape(absl::Span<const Tensor> tensors,
                                        int64_t axis) {
  std::vector<TensorSpec> specs;
  specs.reserve(tensors.size());  // `inputs` points into it.
  std::vector<const TensorSpec*> inputs;
  for (const Tensor& tensor : tensors) {
    inputs.push_back(&specs.emplace_back(SpecOf(tensor)));
    if (tensor.shape().empty()) specs.back().shape = {1};
  }
  FARHAND_ASSIGN_OR_RETURN(
      const internal::OutputSpecs outputs,
      (*internal::FindOp("concat"))->Infer(inputs, {{"axis", axis}}));
  return outputs[0].shape;
}

// The first error that an input is known to have. The call then issues nothing,
// so that it does not dial a lost worker, or move data in vain.
absl::Status KnownFailure(absl::Span<const Tensor> tensors) {
  for (const Tensor& tensor : tensors) FARHAND_RETURN_IF_ERROR(tensor.status());
  return absl::OkStatus();
}

// Results that fail with `error`. `model` gives their session and dtype.
std::vector<Tensor> FailedResults(const Group& group, const Tensor& model,
                                  absl::FunctionRef<Shape(size_t)> shape_of,
                                  const absl::Status& error) {
  std::vector<Tensor> results;
  results.reserve(group.size());
  for (size_t rank = 0; rank < group.size(); ++rank) {
    results.push_back(TensorAccess::core(model)->tensors().Failed(
        *TensorAccess::info(group.device(rank)),
        {model.dtype(), shape_of(rank)}, error));
  }
  return results;
}

}  // namespace

absl::StatusOr<std::vector<Tensor>> AllReduce(absl::Span<const Tensor> tensors,
                                              ReduceOp op) {
  FARHAND_ASSIGN_OR_RETURN(const Reduction reduction,
                           CheckReduction("all_reduce", tensors, op));
  const Group group = Group::Of(tensors);
  const TensorSpec& spec = SpecOf(tensors[0]);
  if (const absl::Status failure = KnownFailure(tensors); !failure.ok()) {
    return FailedResults(
        group, tensors[0], [&](size_t) { return spec.shape; }, failure);
  }
  std::vector<Tensor> flat;
  for (const Tensor& tensor : tensors) flat.push_back(Flattened(tensor));
  if (group.IsTwoCpus()) return ReduceOnBoth(flat, reduction, spec.shape);
  return ShareSegments(group, spec, [&](const Group::Segment& segment) {
    return group.ReduceAt(segment.owner, reduction, [&](size_t rank) {
      return Cut(flat[rank], segment.elements);
    });
  });
}

absl::StatusOr<std::vector<Tensor>> ReduceScatter(
    absl::Span<const Tensor> tensors, ReduceOp op, int64_t axis) {
  FARHAND_ASSIGN_OR_RETURN(const Reduction reduction,
                           CheckReduction("reduce_scatter", tensors, op));
  const TensorSpec& spec = SpecOf(tensors[0]);
  const absl::StatusOr<int> along = internal::NormalizeAxis(axis, spec.rank());
  FARHAND_RETURN_IF_ERROR(WithContext("reduce_scatter", along.status()));
  const Group group = Group::Of(tensors);
  const auto part_of = [&](size_t rank) {
    return Interval{0, spec.shape[*along]}.Part(static_cast<int64_t>(rank),
                                                std::ssize(tensors));
  };
  const auto shape_of = [&](size_t rank) {
    Shape shape = spec.shape;
    shape[*along] = part_of(rank).length;
    return shape;
  };
  if (const absl::Status failure = KnownFailure(tensors); !failure.ok())
    return FailedResults(group, tensors[0], shape_of, failure);
  std::vector<Tensor> results;
  for (size_t owner = 0; owner < group.size(); ++owner) {
    const Tensor part = group.ReduceAt(owner, reduction, [&](size_t rank) {
      return Cut(tensors[rank], part_of(owner), *along);
    });
    results.push_back(Joined({part}, shape_of(owner)));
  }
  return results;
}

absl::StatusOr<std::vector<Tensor>> AllGather(absl::Span<const Tensor> tensors,
                                              int64_t axis) {
  FARHAND_RETURN_IF_ERROR(CheckMembers("all_gather", tensors));
  const absl::StatusOr<Shape> shape = ConcatenatedShape(tensors, axis);
  FARHAND_RETURN_IF_ERROR(WithContext("all_gather", shape.status()));
  const Group group = Group::Of(tensors);
  if (const absl::Status failure = KnownFailure(tensors); !failure.ok()) {
    return FailedResults(
        group, tensors[0], [&](size_t) { return *shape; }, failure);
  }
  std::vector<std::vector<Tensor>> pieces(group.size());
  for (size_t owner = 0; owner < group.size(); ++owner) {
    const Tensor& tensor = tensors[owner];
    group.Spread(tensor.shape().empty() ? Flattened(tensor) : Packed(tensor),
                 owner, pieces);
  }
  return JoinEach(std::move(pieces), *shape, axis);
}

absl::StatusOr<std::vector<Tensor>> Broadcast(
    const Tensor& tensor, absl::Span<const Device> devices) {
  if (internal::WasRefused(tensor)) return tensor.status();
  if (devices.empty())
    return Invalid("broadcast: it needs at least one device");
  std::vector<Device> members;
  for (const Device& device : devices) {
    const absl::StatusOr<const internal::DeviceInfo*> member =
        TensorAccess::core(tensor)->members().Resolve(device);
    FARHAND_RETURN_IF_ERROR(WithContext("broadcast", member.status()));
    members.push_back(TensorAccess::Wrap(**member));
  }
  const TensorSpec& spec = SpecOf(tensor);
  if (const absl::Status failure = tensor.status(); !failure.ok()) {
    return FailedResults(
        Group(members), tensor, [&](size_t) { return spec.shape; }, failure);
  }

  const auto is_far = [&](const Device& device) {
    return TensorAccess::info(device)->worker !=
           internal::HomeOf(tensor).worker;
  };
  std::vector<Device> far_devices;
  std::ranges::copy_if(members, std::back_inserter(far_devices), is_far);
  const Group far(std::move(far_devices));
  const Tensor packed = Packed(tensor);
  std::vector<Tensor> far_copies;
  if (spec.bytes() <= internal::kMaxInlineBytes || far.size() == 0) {
    // One hop is worth more than the bytes that a second would save.
    std::vector<std::vector<Tensor>> pieces(far.size());
    far.Spread(packed, /*owner=*/0, pieces);
    far_copies = JoinEach(std::move(pieces), spec.shape);
  } else {
    const Tensor flat = Flattened(packed);
    far_copies = ShareSegments(far, spec, [&](const Group::Segment& segment) {
      return Cut(flat, segment.elements).To(far.device(segment.owner));
    });
  }

  std::vector<Tensor> results;
  results.reserve(members.size());
  auto far_copy = far_copies.begin();
  for (const Device& device : members)
    results.push_back(is_far(device) ? *far_copy++ : packed.To(device));
  return results;
}

}  // namespace farhand
