#include <algorithm>
#include <numeric>
#include <thread>

#include "base/errors.h"
#include "tools/selftest/checks.h"
#include "worker_cache/cluster/ssh_address.h"

namespace farhand::internal {
namespace {

using Note = absl::StatusOr<std::string>;

Tensor Floats(const Subject& subject, Shape shape, double value) {
  return subject.session.Fill(std::move(shape), value, DType::kFloat32,
                              subject.device);
}

absl::Status ExpectEvery(const Tensor& tensor, float expected) {
  FARHAND_ASSIGN_OR_RETURN(const HostTensor host, tensor.Fetch(kCheckTimeout));
  FARHAND_ASSIGN_OR_RETURN(const auto values, host.values<float>());
  const auto wrong = std::ranges::find_if(
      values, [&](float value) { return value != expected; });
  return wrong == values.end() ? absl::OkStatus()
                               : absl::DataLossError(absl::StrCat(
                                     "got ", *wrong, ", not ", expected));
}

absl::Status ExpectError(const Tensor& tensor, absl::StatusCode code) {
  const absl::Status status = tensor.Fetch(kCheckTimeout).status();
  if (status.code() == code) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("expected ",
                                          absl::StatusCodeToString(code),
                                          ", got ", status.ToString()));
}

// Takes a while, and gives a matrix of ones.
Tensor SlowOnes(const Subject& subject) {
  const bool on_gpu = subject.device.name().find("GPU") != std::string::npos;
  const int64_t side = subject.quick ? 128 : on_gpu ? 4096 : 1024;
  const Tensor mean =
      Floats(subject, {side, side}, 1.0 / static_cast<double>(side));
  Tensor ones = Floats(subject, {side, side}, 1);
  for (int i = 0; i < 8; ++i) ones = MatMul(ones, mean);
  return ones;
}

// A worker that was started over SSH admits no other session.
absl::StatusOr<Session> AnotherSession(const Subject& subject) {
  if (SshAddress::HasScheme(subject.device.address())) return subject.session;
  return Connect({subject.device.address()}, subject.connect);
}

// Half share the session and its stream. The rest have their own, and so share
// only the launcher's cuBLAS handle and workspace.
Note SixteenThreads(const Subject& subject) {
  std::vector<absl::Status> results(16);
  const auto work = [&](int thread) -> absl::Status {
    Subject own = subject;
    if (thread % 2 == 1) {
      FARHAND_ASSIGN_OR_RETURN(own.session, AnotherSession(subject));
    }
    const Tensor mean = Floats(own, {128, 128}, 1.0 / 128);
    Tensor x = Floats(own, {128, 128}, thread);
    for (int i = 0; i < (subject.quick ? 3 : 50); ++i)
      x = MatMul(x, mean) + (Mean(x) - Max(x) + 1);
    return ExpectEvery(x,
                       static_cast<float>(thread + (subject.quick ? 3 : 50)));
  };
  {
    std::vector<std::jthread> threads(results.size());
    for (int i = 0; i < std::ssize(threads); ++i)
      threads[i] = std::jthread([&, i] { results[i] = work(i); });
  }
  for (const absl::Status& result : results) FARHAND_RETURN_IF_ERROR(result);
  return "";
}

Note FetchAfterSlowMatMul(const Subject& subject) {
  FARHAND_RETURN_IF_ERROR(
      ExpectEvery(Slice(SlowOnes(subject), {{.start = -1}}), 1));
  FARHAND_RETURN_IF_ERROR(ExpectEvery(SlowOnes(subject), 1));
  return "";
}

// SlowOnes() drops its inputs while they are in use. Others must not get them.
Note ReleaseWhileRunning(const Subject& subject) {
  Subject other = subject;
  FARHAND_ASSIGN_OR_RETURN(other.session, AnotherSession(subject));
  const Tensor ones = SlowOnes(subject);
  for (int i = 0; i < 8; ++i)
    FARHAND_RETURN_IF_ERROR(
        Floats(other, ones.shape(), -7).Wait(kCheckTimeout));
  FARHAND_RETURN_IF_ERROR(ExpectEvery(ones, 1));
  return "";
}

Note BadGatherIndex(const Subject& subject) {
  const Tensor x = Floats(subject, {100, 100}, 2);
  const Tensor bad =
      Gather(x, subject.session.Fill({100}, int64_t{1} << 40, DType::kInt64,
                                     subject.device));
  FARHAND_RETURN_IF_ERROR(
      ExpectError(Sum(bad + x), absl::StatusCode::kOutOfRange));
  FARHAND_RETURN_IF_ERROR(ExpectEvery(x + 1, 3));
  return "";
}

Note RecoversFromAskingFor(int64_t bytes, const Subject& subject) {
  const Tensor kept = Floats(subject, {1 << 20}, 5);
  FARHAND_RETURN_IF_ERROR(ExpectError(Sum(Floats(subject, {bytes / 4}, 1)),
                                      absl::StatusCode::kResourceExhausted));
  FARHAND_RETURN_IF_ERROR(ExpectEvery(kept + 1, 6));
  return "";
}

Note OutOfMemory(const Subject& subject) {
  return RecoversFromAskingFor(subject.device.memory_limit(), subject);
}

absl::Status RoundTrip(const Subject& subject, const Device& via) {
  for (const int64_t size : {5, subject.quick ? 600'001 : 20'000'001}) {
    std::vector<int32_t> counting(size);
    std::iota(counting.begin(), counting.end(), 0);
    FARHAND_ASSIGN_OR_RETURN(
        const HostTensor host,
        HostTensor::FromVector({size}, std::move(counting)));
    const Tensor back =
        ((subject.session.Upload(host, subject.device) + 1).To(via) + 1)
            .To(subject.device) -
        2;
    FARHAND_ASSIGN_OR_RETURN(const HostTensor fetched,
                             back.Fetch(kCheckTimeout));
    if (fetched.bytes() != host.bytes())
      return absl::DataLossError("the bits changed on the way through " +
                                 via.name());
  }
  return absl::OkStatus();
}

Note WithinWorker(const Subject& subject) {
  int others = 0;
  const std::string task =
      subject.device.name().substr(0, subject.device.name().rfind('/') + 1);
  for (const Device& other : subject.session.devices()) {
    if (other == subject.device || !other.name().starts_with(task)) continue;
    FARHAND_RETURN_IF_ERROR(RoundTrip(subject, other));
    ++others;
  }
  if (others == 0) return absl::NotFoundError("its worker has no other device");
  return absl::StrCat(others, " other", others == 1 ? "" : "s");
}

Note BetweenWorkers(const Subject& subject) {
  // In exclusive-process mode, the first worker has the GPU to itself.
  if (absl::IsFailedPrecondition(
          subject.session.Fill({}, 0, DType::kFloat32, subject.partner)
              .Wait(kCheckTimeout))) {
    FARHAND_RETURN_IF_ERROR(RoundTrip(subject, subject.reference));
    return "with " + subject.reference.name() + ", as the GPU cannot be shared";
  }
  FARHAND_RETURN_IF_ERROR(RoundTrip(subject, subject.partner));
  return "with " + subject.partner.name();
}

}  // namespace

Note CheckRefusalByDriver(const Subject& subject) {
  return RecoversFromAskingFor(subject.device.memory_limit() / 2, subject);
}

std::vector<Check> BehaviourChecks() {
  return {{"16 threads", SixteenThreads},
          {"fetch right after a slow matmul", FetchAfterSlowMatMul},
          {"release while a kernel runs", ReleaseWhileRunning},
          {"bad gather index", BadGatherIndex},
          {"out of memory, then recovery", OutOfMemory},
          {"copies within the worker", WithinWorker},
          {"transfers between workers", BetweenWorkers}};
}

}  // namespace farhand::internal
