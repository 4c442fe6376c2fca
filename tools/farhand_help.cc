#include "tools/farhand_help.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/help.h"

namespace farhand::internal {
namespace {

struct CommandHelp {
  std::string_view name;
  std::string_view operands;
  std::string_view summary;
  std::string_view details;
  std::vector<std::string_view> flags;
  std::string_view example;
  bool uses_workers = true;
};

std::vector<CommandHelp> Commands() {
  return {
      {"status",
       "",
       "Show each worker's memory and sessions.",
       "For each session it also shows what the oldest unfinished ops wait "
       "for.\nThe exit status is 1 if a worker does not answer.",
       {"watch", "interval=DURATION", "json"},
       "farhand status --workers=gpu1:7070,gpu2:7070"},
      {"ls",
       "",
       "List the published tensors.",
       "A published tensor stays on its worker under a name, for any program "
       "to\nlook up.",
       {"device=NAME", "json"},
       "farhand ls --device=/task:1/gpu:0"},
      {"put",
       " NAME FILE",
       "Upload a file, and publish its tensors.",
       "FILE is a .npy or .safetensors file on this host. A single tensor is\n"
       "published as NAME, and each of several as NAME/key.",
       {"device=NAME"},
       "farhand put gpt2 model.safetensors --device=/task:1/gpu:0"},
      {"get",
       " NAME FILE",
       "Download published tensors into a file.",
       "FILE is a .npy or .safetensors file on this host. If no tensor is "
       "called\nNAME, the file gets all that are called NAME/key.",
       {"device=NAME"},
       "farhand get gpt2/wte.weight embeddings.npy"},
      {"rm",
       " NAME",
       "Unpublish tensors.",
       "If no tensor is called NAME, it removes all that are called NAME/key.\n"
       "Programs that have looked a tensor up keep its value.",
       {"device=NAME"},
       "farhand rm gpt2"},
      {"selftest",
       "",
       "Check every op and dtype on each device.",
       "Without --workers or FARHAND_WORKERS, it starts workers on this host.\n"
       "The exit status is 1 if a check fails.",
       {"quick", "json"},
       "farhand selftest --quick"},
      {"bench",
       "",
       "Measure the speed of ops and transfers.",
       "Each figure stands beside what plain TCP or gRPC reaches on the same "
       "machine.\nWithout --workers or FARHAND_WORKERS, it starts workers on "
       "this host.",
       {"quick", "json"},
       "farhand bench --workers=gpu1:7070,gpu2:7070"},
      {"certs",
       " FOLDER HOST...",
       "Make a token and certificates for workers.",
       "It writes them to FOLDER, for you alone to read, and prints the "
       "commands\nthat start the workers and set up a client. It overwrites "
       "nothing. Run it\nagain on the same folder to add hosts.\n\n"
       "HOST is the name or IP address that clients will dial, with a port if "
       "that\nis not 7070. Join several names of one host with \"+\".",
       {},
       "farhand certs keys gpu1 gpu2:7071+10.0.0.2",
       /*uses_workers=*/false},
  };
}

std::string ConnectionFlags() {
  return DescribeFlags(
      "Flags for reaching the workers",
      {"workers=HOST:PORT,...", "timeout=DURATION", "token_file=FILE",
       "tls_ca=FILE", "tls_cert=FILE", "tls_key=FILE"});
}

std::string HelpOf(const CommandHelp& command) {
  const std::string flags =
      command.uses_workers
          ? DescribeFlags("Flags", command.flags) + ConnectionFlags()
          : "";
  return absl::StrCat("Usage: farhand ", command.name, command.operands,
                      flags.empty() ? "\n\n" : " [FLAGS]\n\n", command.summary,
                      "\n\n", command.details, "\n\nExample:\n  ",
                      command.example, "\n", flags);
}

std::string Overview(absl::Span<const CommandHelp> commands) {
  std::string text =
      "Usage: farhand COMMAND [FLAGS]\n\n"
      "Inspects, fills and tests running Farhand workers. To start a worker, "
      "see\n`farhand-worker --help`.\n\nCommands:\n";
  for (const CommandHelp& command : commands) {
    absl::StrAppendFormat(&text, "  %-21s %s\n",
                          absl::StrCat(command.name, command.operands),
                          command.summary);
  }
  return absl::StrCat(text, R"(
Example:
  export FARHAND_WORKERS=gpu1:7070,gpu2:7070
  farhand status
  farhand put gpt2 model.safetensors
  farhand ls

`farhand COMMAND --help` explains a command and its flags. `farhand --version`
shows the release.
)");
}

}  // namespace

std::string FarhandHelp(absl::Span<const std::string> arguments) {
  const std::vector<CommandHelp> commands = Commands();
  for (const std::string& argument : arguments) {
    const auto command =
        std::ranges::find(commands, argument, &CommandHelp::name);
    if (command != commands.end()) return HelpOf(*command);
  }
  return Overview(commands);
}

}  // namespace farhand::internal
