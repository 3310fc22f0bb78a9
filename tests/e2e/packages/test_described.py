"""The files that describe the command line: default configuration, man page and completion."""

import os
import pty
import re
import select
import subprocess

import pytest

from lab import tools

SETUP = {
    "bash": (["bash", "--norc", "--noprofile"],
             "XDG_DATA_DIRS=$ROOT/usr/share; . /usr/share/bash-completion/bash_completion"),
    # Only the folders that zsh searches by itself.
    "zsh": (["zsh", "--no-rcs"], "fpath=($ROOT$^fpath $fpath); autoload compinit; compinit -uD"),
}
COMMANDS = ["inspect", "inspect containers", "inspect pods", "inspect terminated", "prune", "run",
            "status", "logs", "fleet", "weigh", "audit", "check-config", "clear-condition"]


@pytest.fixture
def flags(guard):
    """{command: its long flags}, from --help."""
    return {command: re.findall(r"^  (?:-\w,)?(--[\w-]+)", guard(*command.split(), "--help").stdout,
                                re.M) for command in COMMANDS}


@pytest.fixture(scope="module", params=SETUP)
def complete(request, deb_files, tmp_path_factory):
    """Types a line and Tab at a real prompt, and returns the arguments that the command got."""
    shell, setup = SETUP[request.param]
    home = tmp_path_factory.mktemp("home")
    (home / "manifest.yaml").touch()
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", *shell], stdin=terminal, stdout=terminal, stderr=terminal, cwd=home,
        env={"PATH": tools.SYSTEM_PATH, "TERM": "dumb", "HOME": home, "ROOT": deb_files})
    os.close(terminal)

    def enter(line):
        os.write(screen, f"{line}\n".encode())
        shown = ""
        while not (match := re.search(r"got<(.*)>.*ready!", shown, re.S)):
            assert select.select([screen], [], [], 60)[0], shown
            shown += os.read(screen, 65536).decode()
        return match[1]
    try:
        enter(f"""{setup}; PS1=ready'!'; cri-guard() {{ echo got"<$*>"; }}; cri-guard""")
        yield lambda line: enter(f"cri-guard {line}\t")
    finally:
        process.kill()
        process.wait()
        os.close(screen)


def test_the_default_configuration_shows_every_key_with_its_default(guard, deb_files, tmp_path):
    def loaded(text):
        (tmp_path / "config.yaml").write_text(text)
        return guard("check-config", "--config", tmp_path / "config.yaml", "-o", "json").json()
    shipped = (deb_files / "etc/cri-guard/config.yaml").read_text()
    uncommented = re.sub(r"^#(?=\w)", "", shipped, flags=re.M)
    defaults = loaded("")

    assert loaded(shipped) == defaults
    assert loaded(uncommented) == defaults
    assert re.findall(r"^([\w-]+):", uncommented, re.M) == list(defaults)


def test_the_man_page_renders_cleanly_and_has_every_command_and_flag(deb_files, flags):
    page = subprocess.run(
        ["man", "--warnings=w", "--local-file", deb_files / "usr/share/man/man8/cri-guard.8.gz"],
        env={"PATH": tools.SYSTEM_PATH, "LC_ALL": "C.UTF-8", "MANWIDTH": "80"},
        text=True, capture_output=True)

    assert (page.returncode, page.stderr) == (0, "")
    options = page.stdout.partition("\nOPTIONS\n")[2]
    assert set(re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", options, re.M)) == {
        flag for each in flags.values() for flag in each} - {"--help"}
    assert [name for name in COMMANDS if f"\n       {name}" not in page.stdout] == []


@pytest.mark.parametrize("typed, completed", [
    ("pr", "prune"),
    ("inspect te", "inspect terminated"),
    ("--timeout 5s ins", "--timeout 5s inspect"),
    ("prune --dry", "prune --dry-run"),
    ("inspect --dry", "inspect --dry"),
    ("inspect pods --no-t", "inspect pods --no-trunc"),
    ("inspect -o j", "inspect -o json"),
    ("run --terminated-pods=d", "run --terminated-pods=delete"),
    ("run --kubeconfig no", "run --kubeconfig none"),
    ("run --kubeconfig man", "run --kubeconfig manifest.yaml"),
    ("run --config man", "run --config manifest.yaml"),
    ("audit man", "audit manifest.yaml"),
])
def test_tab_completes(complete, typed, completed):
    assert complete(typed) == completed


def test_tab_completes_every_flag_of_every_command(complete, flags):
    for command, names in flags.items():
        for flag in names:
            if sum(name.startswith(flag[:-1]) for name in names) == 1:
                assert complete(f"{command} {flag[:-1]}").rstrip("=") == f"{command} {flag}"
