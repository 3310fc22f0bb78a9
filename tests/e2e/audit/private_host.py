"""A host without a node: folders and processes in namespaces of their own."""

import subprocess
from contextlib import ExitStack

from harness.guard import Guard
from lab import tools

FOLDERS = "/etc", "/run", "/var", "/usr/lib/systemd", "/usr/local"


class PrivateHost(ExitStack):
    """Every folder that `audit` looks in starts empty, and it sees only processes started here."""

    def __init__(self, root):
        super().__init__()
        self.root = root
        mounts = ""
        for folder in FOLDERS:
            self.path(folder).mkdir(parents=True)
            mounts += f'[ ! -d {folder} ] || mount --bind "$0{folder}" {folder}; '
        self._unshare = self._start("unshare", "--mount-proc", "--pid", "--fork", "sh", "-ec",
                                    mounts + "echo; read -r line", root).pid
        self.guard = Guard(node=self)

    def _start(self, *command):
        """The command prints a line when it is ready, and ends when its input does."""
        process = self.enter_context(subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env={"PATH": tools.SYSTEM_PATH}))
        assert process.stdout.readline() == b"\n"
        return process

    def enter(self):
        spaces = f"/proc/{self._unshare}/ns"
        return ["nsenter", f"--mount={spaces}/mnt", f"--pid={spaces}/pid_for_children", "--"]

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def write(self, inside, text):
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        self.path(inside).write_text(text)

    def run(self, program, *words):
        """A shell stands in for the program. Its script is named like the word that k3s takes."""
        self.write("/run/server", "echo; read -r; :")
        script = [] if words[:1] == ("server",) else ["server"]
        self._start(*self.enter(), "bash", "-c", 'cd /run; exec -a "$0" bash "$@"', program,
                    *script, *words)

    def audit(self, status=0):
        return self.guard("audit", "-o", "json").json(status)
