// farhand certs.

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "tests/support/matchers.h"
#include "tests/support/programs.h"
#include "tests/support/proxy.h"

namespace farhand::internal {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::Key;

class CertsTest : public testing::Test {
 protected:
  void ExpectCerts(std::vector<std::string> hosts, int status,
                   const std::vector<std::string>& parts = {}) const {
    hosts.insert(hosts.begin(), {"tools/farhand", "certs", folder_});
    ExpectRun(hosts, status, parts);
  }

  std::map<std::string, std::string> Files() const {
    std::map<std::string, std::string> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      files[entry.path().filename()] =
          (std::ostringstream() << std::ifstream(entry.path()).rdbuf()).str();
    }
    return files;
  }

  const fs::path folder_ =
      fs::path(testing::TempDir()) /
      testing::UnitTest::GetInstance()->current_test_info()->name() /
      "it's $my keys";
};

TEST_F(CertsTest, ThePrintedLinesStartWorkersAndAClient) {
  const ReservedPort first;
  const ReservedPort second;
  ExpectRun({"/bin/bash", "-c",
             R"sh(PATH="$PWD/tools:$PATH"
          trap 'kill $(jobs -p); wait' EXIT
          lines="$(farhand certs "$@" | sed '/^farhand-worker/s/$/ \&/')"
          eval "$lines"
          farhand ls --timeout=60s && farhand status)sh",
             "bash", folder_, absl::StrCat("localhost:", first.number()),
             absl::StrCat("127.0.0.1:", second.number())},
            0, {absl::StrCat("localhost:", first.number(), "  up")});
}

TEST_F(CertsTest, EveryFileIsPrivate) {
  ExpectCerts({"GPU1,gpu2:7071+10.0.0.2", "[2001:db8::1]"}, 0,
              {"--listen=0.0.0.0:7071",
               "FARHAND_WORKERS='gpu1:7070,gpu2:7071,[2001:db8::1]:7070'"});
  EXPECT_THAT(
      Files(),
      ElementsAre(Key("2001_db8__1.key"), Key("2001_db8__1.pem"), Key("ca.key"),
                  Key("ca.pem"), Key("gpu1.key"), Key("gpu1.pem"),
                  Key("gpu2.key"), Key("gpu2.pem"), Key("token")));
  EXPECT_EQ(fs::status(folder_).permissions(), fs::perms::owner_all);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    EXPECT_EQ(entry.status().permissions(),
              fs::perms::owner_read | fs::perms::owner_write);
  }
}

TEST_F(CertsTest, AddsHostsButOverwritesNothing) {
  ExpectCerts({"a"}, 0);
  const auto before = Files();
  ExpectCerts({"b", "a"}, 1, {"a.pem\" exists, so nothing was written"});
  EXPECT_EQ(Files(), before);
  ExpectCerts({"b+10.0.0.2"}, 0);
  EXPECT_THAT(Files(), testing::IsSupersetOf(before));
  ExpectRun({std::string(FARHAND_BUILD_PREFIX) + "/bin/openssl", "verify",
             "-x509_strict", "-verify_ip", "10.0.0.2", "-CAfile",
             folder_ / "ca.pem", folder_ / "b.pem"},
            0, {"OK"});
  fs::remove(folder_ / "ca.key");
  ExpectCerts({"c"}, 1, {"the authority in", "ca.key"});
}

TEST_F(CertsTest, ABadHostLeavesNothing) {
  ExpectCerts({}, 1, {"certs takes FOLDER HOST"});
  ExpectCerts({"a", "../b"}, 1, {"bad address \"../b\""});
  ExpectCerts({"a+"}, 1, {"bad address"});
  ExpectCerts({"ca"}, 1, {"ca.pem is the authority's"});
  ExpectCerts({"ssh://a"}, 1, {"need no certificates"});
  EXPECT_FALSE(fs::exists(folder_));
}

}  // namespace
}  // namespace farhand::internal
