# Tasks that move tensors: to and from the client, other workers and other devices.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "transfer",
    srcs = [
        "chunk_copier.cc",
        "gpu_chunks.cc",
        "gpu_chunks.h",
        "inbox.cc",
        "local_copy.cc",
        "offers.cc",
        "outbox.cc",
        "payload.cc",
        "peer.cc",
        "peer_directory.cc",
        "read_tasks.cc",
    ],
    hdrs = [
        "chunk_copier.h",
        "inbox.h",
        "local_copy.h",
        "offers.h",
        "outbox.h",
        "payload.h",
        "peer.h",
        "peer_directory.h",
        "read_tasks.h",
    ],
    visibility = [
        "//worker/compute:__pkg__",
        "//worker/questions:__pkg__",
        "//worker/session:__pkg__",
        "//worker/torch:__pkg__",
    ],
    deps = [
        "//base:errors",
        "//device",
        "//proto:protocol",
        "//worker/context",
        "//worker/execution",
        "//worker_cache/bulk",
        "//worker_cache/calls",
    ],
)
