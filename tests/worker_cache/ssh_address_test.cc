#include "worker_cache/cluster/ssh_address.h"

#include "tests/support/matchers.h"

namespace farhand::internal {
namespace {

TEST(SshAddress, TakesUsersAliasesAndPorts) {
  for (const auto& [text, shown] : std::map<std::string, std::string>{
           {"ssh://lab1", "ssh://lab1"},
           {" SSH://Lab_1/ ", "ssh://Lab_1"},
           {"ssh://me@lab2:2222?torch=", "ssh://me@lab2:2222"},
           {"ssh://a.b@corp.example@10.0.0.1",
            "ssh://a.b@corp.example@10.0.0.1"},
           {"ssh://me@[2001:DB8::1]:22/?", "ssh://me@[2001:db8::1]:22"}}) {
    ASSERT_OK_AND_ASSIGN(const SshAddress address, SshAddress::Parse(text));
    EXPECT_EQ(address.ToString(), shown);
  }
}

TEST(SshAddress, DecodesFlags) {
  ASSERT_OK_AND_ASSIGN(
      const SshAddress address,
      SshAddress::Parse("ssh://a?data_dir=/x:y@z/a+b%20%2c%25?=&&torch="));
  EXPECT_THAT(address.flags,
              testing::ElementsAre(testing::Pair("data_dir", "/x:y@z/a+b ,%?="),
                                   testing::Pair("torch", "")));
}

TEST(SshAddress, RefusesWhatCouldBeAnOptionOrShellCode) {
  for (const std::string login : {"",        "-oProxyCommand=x",
                                  "-F@a",    "a@-v",
                                  "@a",      "a@",
                                  "a b",     "a;b",
                                  "$(a)",    "`a`@b",
                                  "a%h",     "a\nb",
                                  "a:",      "a:0",
                                  "a:65536", "a:-p",
                                  "::1",     "[a]",
                                  "[::1",    "[::1]x"}) {
    EXPECT_ERROR(SshAddress::Parse("ssh://" + login), Code::kInvalidArgument,
                 "bad address");
  }
}

TEST(SshAddress, SaysWhatIsWrongAndQuotesNoSecret) {
  for (const auto& [text, cause] : std::map<std::string, std::string>{
           {"ssh://me:hunter2@a", "cannot hold a password"},
           {"ssh://a?token=hunter2", "the session makes the credentials"},
           {"ssh://a?insecure=true", "the session makes the credentials"},
           {"ssh://a/data", "?data_dir="},
           {"ssh://a?torch", "NAME=VALUE"},
           {"ssh://a?--torch=x", "NAME=VALUE"},
           {"ssh://a?x=1&x=2", "given twice"},
           {"ssh://a?x=100%", "%25"},
           {"ssh://a?x=%zz", "%25"},
           {"ssh://a?x=%00", "NUL"},
           {"ssh://" + std::string(400, 'a'), "over 300 bytes"}}) {
    const absl::Status status = SshAddress::Parse(text).status();
    EXPECT_ERROR(status, Code::kInvalidArgument, cause);
    EXPECT_THAT(status.message(), testing::Not(testing::HasSubstr("hunter2")));
  }
}

}  // namespace
}  // namespace farhand::internal
