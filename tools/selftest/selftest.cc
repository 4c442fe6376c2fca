#include "tools/selftest/selftest.h"

#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "base/errors.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "tools/selftest/checks.h"
#include "tools/worker_pair.h"

namespace farhand::internal {
namespace {

class Results {
 public:
  explicit Results(bool json) : json_(json) {}

  // NotFound means that the check does not apply.
  void Add(std::string_view device, std::string_view check,
           const absl::StatusOr<std::string>& outcome) {
    const bool skipped = absl::IsNotFound(outcome.status());
    ++(outcome.ok() ? passed_ : skipped ? skipped_ : failed_);
    const std::string_view result = outcome.ok() ? "passed"
                                    : skipped    ? "SKIPPED"
                                                 : "FAILED";
    const std::string_view note =
        outcome.ok() ? *outcome : outcome.status().message();
    if (!json_) {
      std::cout << absl::StripTrailingAsciiWhitespace(absl::StrFormat(
                       "%-6s %-32s %-8s %s", device, check, result, note))
                << '\n'
                << std::flush;
    }
    auto& fields =
        *rows_.add_values()->mutable_struct_value()->mutable_fields();
    fields["device"].set_string_value(device);
    fields["check"].set_string_value(check);
    fields["result"].set_string_value(absl::AsciiStrToLower(result));
    fields["note"].set_string_value(note);
  }

  absl::Status Finish() const {
    std::string text = absl::StrFormat("%d passed, %d failed, %d skipped",
                                       passed_, failed_, skipped_);
    if (json_) {
      text.clear();
      FARHAND_RETURN_IF_ERROR(
          google::protobuf::util::MessageToJsonString(rows_, &text));
    }
    std::cout << text << '\n';
    return failed_ == 0 ? absl::OkStatus()
                        : absl::DataLossError("the self-test failed");
  }

 private:
  const bool json_;
  google::protobuf::ListValue rows_;
  int passed_ = 0;
  int failed_ = 0;
  int skipped_ = 0;
};

// Runs the checks on the first worker's devices whose names start with `type`.
absl::Status RunChecks(const WorkerPair& workers, std::string_view type,
                       const std::vector<Check>& checks, bool quick,
                       Results& results) {
  const Session& session = workers.session;
  FARHAND_ASSIGN_OR_RETURN(const Device reference,
                           session.FindDevice("/task:1/cpu:0"));
  for (const Device& device : session.devices()) {
    std::string_view name = device.name();
    if (!absl::ConsumePrefix(&name, "/job:worker/task:0/device:") ||
        !name.starts_with(type))
      continue;
    const Subject subject = {
        session,
        device,
        reference,
        session.FindDevice(absl::StrCat("/task:1/", name)).value_or(reference),
        quick,
        workers.options};
    for (const Check& check : checks)
      results.Add(name, check.name, check.run(subject));
  }
  return absl::OkStatus();
}

// Only workers whose limit is out of reach let a request get to the driver.
absl::Status RunWithoutLimit(Results& results) {
  FARHAND_ASSIGN_OR_RETURN(const WorkerPair workers,
                           WorkerPair::Start({"--memory_limit=2048GiB"}));
  return RunChecks(workers, "GPU",
                   {{"memory refused by the driver", CheckRefusalByDriver}},
                   /*quick=*/true, results);
}

absl::Status RunCommonChecks(const SelfTestOptions& options, Results& results) {
  // Two of them share each GPU.
  FARHAND_ASSIGN_OR_RETURN(
      const WorkerPair workers,
      options.workers.empty()
          ? WorkerPair::Start({"--memory_limit=2GiB"})
          : WorkerPair::Open(options.workers, options.connect));
  std::vector<Check> checks = BehaviourChecks();
  checks.insert(checks.begin(), {"every op and dtype", CheckOps});
  if (const auto gpu = workers.session.FindDevice("/task:0/gpu"); !gpu.ok())
    results.Add("GPU", "all", gpu.status());
  return RunChecks(workers, "", checks, options.quick, results);
}

}  // namespace

absl::Status RunSelfTest(const SelfTestOptions& options) {
  Results results(options.json);
  FARHAND_RETURN_IF_ERROR(RunCommonChecks(options, results));
  if (options.workers.empty())
    FARHAND_RETURN_IF_ERROR(RunWithoutLimit(results));
  return results.Finish();
}

}  // namespace farhand::internal
