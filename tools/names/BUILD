load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "names",
    srcs = [
        "commands.cc",
        "listing.cc",
        "progress_meter.cc",
        "progress_meter.h",
    ],
    hdrs = [
        "commands.h",
        "listing.h",
    ],
    visibility = ["//:above_tools"],
    deps = [
        "//base:errors",
        "//base:progress_bar",
        "//client/binding",
        "//tensor:files",
        "@conda//:json",
    ],
)
