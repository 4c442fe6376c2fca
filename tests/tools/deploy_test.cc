// The templates in deploy/. The Slurm script runs real workers under the
// programs in mock_slurm/.

#include <filesystem>
#include <fstream>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "tests/support/matchers.h"
#include "tests/support/programs.h"
#include "tests/support/proxy.h"

namespace farhand::internal {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string Template(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream("deploy/" + name).rdbuf();
  return text.str();
}

// Runs the script as job 40, with `client` as its shell command.
void ExpectJob(const std::vector<std::string>& variables,
               const std::string& client, int status,
               const std::vector<std::string>& parts) {
  const ReservedPort port;
  const std::string here = std::filesystem::current_path();
  const std::string state =
      testing::TempDir() +
      testing::UnitTest::GetInstance()->current_test_info()->name();
  std::filesystem::create_directory(state);
  std::vector<std::string> argv = {
      "/usr/bin/env",
      absl::StrCat("PATH=", here, "/tests/tools/mock_slurm:", here,
                   "/tools:/usr/bin:/bin:" FARHAND_BUILD_PREFIX "/bin"),
      absl::StrCat("FARHAND_PORT=", port.number()),
      "HOME=" + state,
      "MOCK_STATE=" + state,
      "SLURM_SUBMIT_DIR=" + state,
      "SLURM_JOB_ID=40",
      "SLURM_JOB_NUM_NODES=2",
      "SLURM_JOB_NODELIST=node[1-2].invalid"};
  argv.insert(argv.end(), variables.begin(), variables.end());
  argv.insert(argv.end(),
              {"bash", "deploy/farhand.sbatch", "bash", "-c", client});
  ExpectRun(argv, status, parts);
}

TEST(SlurmScript, DialsEachNodeAtItsNodeAddrWithTls) {
  ExpectJob({},
            R"(echo "workers ${FARHAND_WORKERS//:$FARHAND_PORT/}."
               openssl x509 -in "${FARHAND_TLS_CA%/*}/node1.invalid.pem" -noout -ext subjectAltName
               farhand status && exit 7)",
            7,
            {"workers localhost,127.0.0.2.", "DNS:node1.invalid",
             "DNS:node2.invalid", "scancel --signal=TERM 40."});
}

TEST(SlurmScript, SignalsOnlyItsOwnElementOfAnArray) {
  ExpectJob({"SLURM_ARRAY_JOB_ID=40", "SLURM_ARRAY_TASK_ID=0"}, "true", 0,
            {"scancel --signal=TERM 40_0."});
}

TEST(SlurmScript, KeepsTheClientsStatusIfScancelFails) {
  ExpectJob({"MOCK_SCANCEL_STATUS=1"}, "true", 0, {});
}

TEST(SlurmScript, AsksForCpusAndGivesThemAllToTheWorkers) {
  EXPECT_THAT(Template("farhand.sbatch"),
              HasSubstr("\n#SBATCH --cpus-per-task="));
  ExpectJob({"SLURM_CPUS_PER_TASK=2", "SRUN_CPUS_PER_TASK=2",
             "SLURM_TRES_PER_TASK=cpu=2"},
            "echo client has $SLURM_CPUS_PER_TASK", 0,
            {"step has all CPUs", "client has 2"});
}

TEST(SlurmScript, OneWorkersDeathLeavesTheOthers) {
  ExpectJob({},
            R"sh(kill -KILL "$(<"$MOCK_STATE/task2")"
                 until [[ -e "$MOCK_STATE/death_handled" ]]; do sleep 0.01; done
                 farhand status --timeout=60s --workers="localhost:$FARHAND_PORT")sh",
            0, {});
}

TEST(Templates, TheUnitFindsItsCredentialsBeforeSystemd251) {
  EXPECT_THAT(Template("farhand-worker.service"),
              AllOf(Not(HasSubstr("%d")),
                    HasSubstr("--token_file=${CREDENTIALS_DIRECTORY}/token")));
}

TEST(Templates, CudaHasAWritableCache) {
  EXPECT_THAT(Template("farhand-worker.service"),
              AllOf(HasSubstr("\nCacheDirectory=farhand\n"),
                    HasSubstr("\nEnvironment=CUDA_CACHE_PATH=%C/farhand\n")));
  EXPECT_THAT(Template("Dockerfile"),
              AllOf(HasSubstr("chmod 1777 /var/cache/farhand\n"),
                    HasSubstr("\nENV CUDA_CACHE_PATH=/var/cache/farhand\n")));
  EXPECT_THAT(Template("kubernetes.yaml"),
              HasSubstr("mountPath: /var/cache/farhand\n"));
}

}  // namespace
}  // namespace farhand::internal
