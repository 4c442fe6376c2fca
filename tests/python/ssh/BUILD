load("@openssh//:prefix.bzl", "PREFIX")
load("//third_party:python.bzl", "pytest")

# In PyTorch's environment, on the installed wheel, against a real sshd.
pytest(
    name = "ssh_test",
    srcs = [
        "ssh_failures_test.py",
        "ssh_test.py",
    ],
    data = [
        "ssh_hosts.py",
        "//tests/python:conftest.py",
        "//tools/bench:scripts",
    ],
    env = {"FARHAND_TEST_OPENSSH": PREFIX},
    with_torch = True,
)
