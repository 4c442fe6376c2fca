#include "client/ssh/launch_script.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "proto/protocol.h"
#include "worker_cache/ssh/handshake.h"

namespace farhand::internal {

std::string LaunchScript() {
  // The braces make sh read the whole script before it runs any of it, so that
  // what follows on standard input is only data.
  constexpr std::string_view kScript = R"sh({
say() { printf '\n%s\n' "@PREFIX@$1"; }
fail() { printf '%s\n' "$1" >&2; exit 1; }
runs() { [ "$("$1" @CHECK@ @VERSION@ </dev/null)" = @COMPATIBLE@ ]; }
serve() { say settings; exec "$1" @SERVE@; }

say hello
if runs farhand-worker 2>/dev/null; then serve farhand-worker; fi
platform=$(uname -sm)
[ "$platform" = "Linux x86_64" ] ||
  fail "Farhand runs on x86-64 Linux, and this host is $platform"

say digest
read -r digest || exit 1
cache=${XDG_CACHE_HOME:-$HOME/.cache}/farhand
folder=$cache/worker-$digest
worker=$folder/bin/farhand-worker
if runs "$worker" 2>/dev/null; then serve "$worker"; fi

mkdir -p "$cache" && part=$(mktemp -d "$cache/partial-XXXXXX") ||
  fail "cannot write to $cache; set XDG_CACHE_HOME on the host"
trap 'rm -rf "$part"' EXIT
trap 'exit 1' HUP PIPE TERM
say archive
read -r size || exit 1
head -c "$size" | (cd "$part" && tar -xzmof -) ||
  fail "cannot unpack the worker in $cache"
runs "$part/bin/farhand-worker" ||
  fail "the worker does not run on this host; it needs glibc 2.28 or later, and leave to run programs in $cache"
# A folder that is in the way is another client's copy, or a damaged one. That
# is kept, since a worker on another host may be running from it.
mv -T "$part" "$folder" 2>/dev/null || runs "$worker" 2>/dev/null ||
  { mv -T "$folder" "$cache/damaged-${part##*-}" && mv -T "$part" "$folder"; } || exit 1
rm -rf "$part"
serve "$worker"
}
)sh";
  return absl::StrReplaceAll(kScript,
                             {{"@PREFIX@", kSshPrefix},
                              {"@CHECK@", kSshCheckCommand},
                              {"@VERSION@", absl::StrCat(kMaxProtocolVersion)},
                              {"@COMPATIBLE@", kSshCompatible},
                              {"@SERVE@", kSshServeCommand}});
}

}  // namespace farhand::internal
