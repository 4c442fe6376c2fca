"""Lays out the files of //pytorch as they are installed."""

load("//third_party:cc.bzl", "UNLESS_SANITIZED")

# The minor versions of PyTorch that have prebuilt libraries, and their
# repositories in WORKSPACE.
TORCH_VERSIONS = {
    "2.13": "@torch213",
    "2.14": "@torch214",
}

def _copies_impl(ctx):
    copies = []
    for file in ctx.files.srcs:
        copy = ctx.actions.declare_file(ctx.attr.path + file.short_path.removeprefix("pytorch"))

        # Python would follow a link, and look for a script's neighbours there.
        if file.extension == "py":
            ctx.actions.expand_template(template = file, output = copy)
        else:
            ctx.actions.symlink(output = copy, target_file = file)
        copies.append(copy)
    return [DefaultInfo(files = depset(copies), runfiles = ctx.runfiles(copies))]

_copies = rule(
    _copies_impl,
    attrs = {"path": attr.string(), "srcs": attr.label_list(allow_files = True)},
)

def pytorch_folder(name, path, parts = ["backend", "engine"], **kwargs):
    """Defines `name`_sources and `name`_libraries.

    The sources are enough, since libraries.py compiles what is missing. Only
    the libraries need PyTorch to be built.

    Args:
      name: The start of the targets' names.
      path: The folder, within this package.
      parts: Which of the two libraries it is for.
      **kwargs: For both targets.
    """
    _copies(
        name = name + "_sources",
        srcs = ["//pytorch:common_sources"] + ["//pytorch:%s_sources" % part for part in parts],
        path = path,
        **kwargs
    )
    _copies(
        name = name + "_libraries",
        srcs = ["//pytorch:%s-%s.so" % (part, version) for part in parts for version in TORCH_VERSIONS],
        path = path,
        target_compatible_with = UNLESS_SANITIZED,
        **kwargs
    )
