"""A real sshd on loopback, with a user, a home folder and keys of its own."""

import os
import shlex
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from conftest import WORKER, eventually

OPENSSH = Path(os.environ["FARHAND_TEST_OPENSSH"])
USER = "guest"
# As root, sshd would want a user and a folder for itself on this machine.
AS_USER = [] if os.getuid() else ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def new_key(path):
    subprocess.check_call([OPENSSH / "bin/ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path])
    return path.with_suffix(".pub").read_text()


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def processes():
    """Maps each process id to its command line and its environment."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found[int(folder.name)] = [(folder / n).read_bytes() for n in ("cmdline", "environ")]
    return found


class Host:
    """ssh's configuration calls it "lab". It forwards ports only to itself, for jumps."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.bin = folder / "bin"  # First on its PATH.
        self.cache = self.home / ".cache/farhand"
        self.config = folder / "ssh_config"
        self.known_hosts = folder / "known_hosts"
        self.log = folder / "sshd.log"
        self.ssh = shlex.join(map(str, [OPENSSH / "bin/ssh", "-F", self.config]))
        for made in (self.home, self.bin):
            made.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

        (folder / "authorized_keys").write_text(new_key(folder / "user_key"))
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {new_key(folder / 'host_key')}")
        uid, gid = (1000, 1000) if AS_USER else (os.getuid(), os.getgid())
        (folder / "passwd").write_text(f"{USER}:x:{uid}:{gid}::{self.home}:/bin/bash\n")
        (folder / "group").write_text(f"{USER}:x:{gid}:\n")
        (folder / "sshd_config").write_text(f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {folder}/host_key
            AuthorizedKeysFile {folder}/authorized_keys
            StrictModes no
            PidFile none
            PerSourcePenalties no
            PasswordAuthentication no
            KbdInteractiveAuthentication no
            PermitOpen 127.0.0.1:{self.port}
            AllowStreamLocalForwarding no
            SetEnv PATH={self.bin}:/usr/bin:/bin FARHAND_INTERNAL_GPU_BACKEND=
        """)
        self.config.write_text(f"""
            Host behind
              ProxyJump lab
            Host lab behind
              HostName 127.0.0.1
              Port {self.port}
              User {USER}
            Host *
              IdentityFile {folder}/user_key
              IdentityAgent none
              UserKnownHostsFile {self.known_hosts}
              GlobalKnownHostsFile none
              BatchMode yes
        """)

    @contextmanager
    def running(self):
        settings = [
            f"LD_PRELOAD={OPENSSH}/lib/libnss_wrapper.so",
            f"NSS_WRAPPER_PASSWD={self.folder}/passwd",
            f"NSS_WRAPPER_GROUP={self.folder}/group",
        ]
        sshd = [OPENSSH / "bin/sshd", "-D", "-E", self.log, "-f", self.folder / "sshd_config"]
        with subprocess.Popen([*AS_USER, "env", *settings, *sshd]) as server:
            try:
                assert eventually(lambda: listens(self.port) or server.poll() is not None)
                assert server.poll() is None, self.log.read_text()
                yield self
            finally:
                server.terminate()

    def add_script(self, name, body):
        (self.bin / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.bin / name).chmod(0o755)

    def install_worker(self):
        (self.bin / "farhand-worker").symlink_to(WORKER)

    def configure(self, *lines):
        self.config.write_text("\n".join([*lines, self.config.read_text()]))

    def workers(self):
        return [
            pid
            for pid, (command, environment) in processes().items()
            if command.endswith(b"\0internal-ssh-serve\0") and bytes(self.home) in environment
        ]
