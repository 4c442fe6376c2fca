# A profile as data: the client's own log, one timeline for all processes, and the
# two ways to show it. It knows nothing of links or sessions.

load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = [
    "//client:__subpackages__",
    "//tests:__subpackages__",
])

farhand_library(
    name = "client_log",
    srcs = ["client_log.cc"],
    hdrs = [
        "caller_scope.h",
        "client_log.h",
        "trace.h",
    ],
    deps = [
        "//base:sync",
        "//base:time_span",
        "//proto:protocol",
    ],
)

farhand_library(
    name = "trace",
    srcs = [
        "chrome_trace.cc",
        "clock_alignment.cc",
        "summary.cc",
        "worker_trace.cc",
    ],
    hdrs = [
        "chrome_trace.h",
        "clock_alignment.h",
        "summary.h",
        "worker_trace.h",
    ],
    deps = [
        ":client_log",
        "//base:errors",
        "//proto:protocol",
        "@conda//:json",
    ],
)
