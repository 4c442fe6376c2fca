// Starts two workers, finds a matrix's first principal component on them,
// checks it, and says what ran where.

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/errors.h"
#include "client/daemon/daemon.h"
#include "client/farhand.h"
#include "examples/pca/local_check.h"
#include "examples/pca/principal_component.h"
#include "tensor/dtype_kind.h"
#include "tensor/tensor_spec.h"
#include "tools/program.h"

namespace pca {
namespace {

using farhand::HostTensor;
using farhand::internal::Daemon;
using farhand::internal::FormatBytes;
using farhand::internal::Invalid;
using farhand::internal::Quote;

// `bazel run` starts the demo among its data files.
constexpr const char* kWorkerProgram = "tools/farhand-worker-without-cuda";
constexpr const char* kDigits = "examples/pca/digits.npy";

absl::StatusOr<HostTensor> ReadMatrix(
    const std::vector<std::string>& arguments) {
  if (arguments.size() > 1) return Invalid("expected at most one file");
  std::filesystem::path path = kDigits;
  if (!arguments.empty()) {
    const char* const users_folder = std::getenv("BUILD_WORKING_DIRECTORY");
    path = std::filesystem::path(users_folder != nullptr ? users_folder : "") /
           arguments[0];
  }
  FARHAND_ASSIGN_OR_RETURN(HostTensor matrix, farhand::ReadNpy(path));
  const std::string spec =
      farhand::internal::TensorSpec{matrix.dtype(), matrix.shape()}.ToString();
  if (matrix.shape().size() != 2 || matrix.shape()[0] < 2 ||
      matrix.shape()[1] < 1 ||
      farhand::internal::KindOf(matrix.dtype()) ==
          farhand::internal::Kind::kComplex) {
    return Invalid(Quote(path.string()), " holds ", spec,
                   "; expected a real matrix with at least two rows");
  }
  absl::PrintF(
      "Matrix: %s from %s\n", spec,
      arguments.empty() ? "the UCI handwritten digits" : Quote(arguments[0]));
  return matrix;
}

absl::StatusOr<farhand::Tensor> UploadRows(const farhand::Session& session,
                                           const HostTensor& matrix,
                                           int64_t begin, int64_t end,
                                           int task) {
  FARHAND_ASSIGN_OR_RETURN(const farhand::Device device,
                           session.FindDevice(absl::StrCat("/task:", task)));
  const int64_t row_bytes = matrix.shape()[1] * ByteWidth(matrix.dtype());
  FARHAND_ASSIGN_OR_RETURN(
      const HostTensor rows,
      HostTensor::Borrow(
          matrix.dtype(), {end - begin, matrix.shape()[1]},
          matrix.bytes().subspan(begin * row_bytes, (end - begin) * row_bytes),
          std::make_shared<HostTensor>(matrix)));
  absl::PrintF("  rows %d to %d on %s (%s)\n", begin, end - 1, device.name(),
               device.address());
  return session.Upload(rows, device);
}

absl::Status Compare(const Component& remote, const Component& local) {
  const double cosine = std::abs(
      std::inner_product(remote.direction.begin(), remote.direction.end(),
                         local.direction.begin(), 0.0));
  absl::PrintF(
      "First principal component: variance %.9g, after %d iterations\n",
      remote.variance, remote.iterations);
  absl::PrintF(
      "Local SVD:                 variance %.9g, cosine between the two %.9f\n",
      local.variance, cosine);
  if (cosine > 1 - 1e-6 &&
      std::abs(remote.variance / local.variance - 1) < 1e-6)
    return absl::OkStatus();
  return absl::InternalError("the workers' answer differs from the local one");
}

absl::Status PrintTraffic(const farhand::Session& session) {
  constexpr std::string_view kRow = "%-17s %6s %12s %12s %12s %12s\n";
  absl::PrintF("\n");
  absl::PrintF(kRow, "worker", "ops", "from client", "to client", "from peer",
               "to peer");
  for (const farhand::WorkerStats& stats : session.Stats()) {
    FARHAND_RETURN_IF_ERROR(stats.status);
    absl::PrintF(kRow, stats.address, absl::StrCat(stats.ops_executed),
                 FormatBytes(stats.bytes_from_clients),
                 FormatBytes(stats.bytes_to_clients),
                 FormatBytes(stats.bytes_from_peers),
                 FormatBytes(stats.bytes_to_peers));
  }
  return absl::OkStatus();
}

absl::Status Compute(const HostTensor& matrix,
                     const std::vector<std::string>& workers) {
  FARHAND_ASSIGN_OR_RETURN(
      const farhand::Session session,
      farhand::Connect(workers, farhand::internal::WithoutCredentials()));
  const int64_t rows = matrix.shape()[0];
  FARHAND_ASSIGN_OR_RETURN(const farhand::Tensor top,
                           UploadRows(session, matrix, 0, rows / 2, 0));
  FARHAND_ASSIGN_OR_RETURN(const farhand::Tensor bottom,
                           UploadRows(session, matrix, rows / 2, rows, 1));
  FARHAND_ASSIGN_OR_RETURN(const Component remote,
                           FindFirstComponent(session, top, bottom));
  FARHAND_ASSIGN_OR_RETURN(const Component local,
                           FindFirstComponentLocally(matrix));
  FARHAND_RETURN_IF_ERROR(Compare(remote, local));
  return PrintTraffic(session);
}

absl::Status RunDemo(const std::vector<std::string>& arguments) {
  FARHAND_ASSIGN_OR_RETURN(const HostTensor matrix, ReadMatrix(arguments));
  absl::PrintF("Starting two workers on this host's CPU.\n");
  // Otherwise each would warn that it finds no CUDA backend.
  setenv("FARHAND_INTERNAL_GPU_BACKEND", "", /*overwrite=*/0);
  std::vector<Daemon> daemons(2);
  for (Daemon& daemon : daemons) {
    FARHAND_ASSIGN_OR_RETURN(daemon, Daemon::StartWorker(kWorkerProgram));
  }
  FARHAND_RETURN_IF_ERROR(Compute(matrix, AddressesOf(daemons)));
  for (const Daemon& daemon : daemons) FARHAND_RETURN_IF_ERROR(daemon.Stop());
  return absl::OkStatus();
}

std::string Help(absl::Span<const std::string> /*arguments*/) {
  return "Usage: tools/bazel run //:demo [-- FILE.npy]\n\n"
         "Finds the first principal component of a matrix on two workers.\n";
}

}  // namespace
}  // namespace pca

int main(int argc, char** argv) {
  using farhand::internal::ExitStatus;
  using farhand::internal::StartProgram;
  return ExitStatus("demo", pca::RunDemo(StartProgram(argc, argv, pca::Help)));
}
