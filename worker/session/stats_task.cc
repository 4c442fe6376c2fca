#include "worker/session/stats_task.h"

#include <memory>
#include <string>

namespace farhand::internal {
namespace {

class StatsTask final : public Task {
 public:
  StatsTask(SessionContext& session, uint64_t token)
      : Task(Credit(), {.be_oldest = true}), session_(session), token_(token) {}

 private:
  std::string Name() const override { return "the client's request for stats"; }

  void Start() override {
    session_.replier.Answer(token_, session_.worker.stats());
    Finish();
  }

  SessionContext& session_;
  const uint64_t token_;
};

}  // namespace

void SubmitStats(SessionContext& session, uint64_t token) {
  session.executor.Submit(std::make_unique<StatsTask>(session, token));
}

}  // namespace farhand::internal
