# Tasks that answer a client's questions about names, files and custom ops.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "questions",
    srcs = [
        "file_tasks.cc",
        "file_tasks.h",
        "question_handler.cc",
    ],
    hdrs = [
        "open_question.h",
        "question_handler.h",
    ],
    visibility = ["//worker/session:__pkg__"],
    deps = [
        "//base:errors",
        "//ops:signature_codec",
        "//tensor",
        "//tensor:files",
        "//worker/context",
        "//worker/execution",
        "//worker/store",
        "//worker/transfer",
    ],
)
