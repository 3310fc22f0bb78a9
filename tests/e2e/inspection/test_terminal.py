"""Colour and progress follow the terminal, and names from the runtime cannot drive it."""

import re

import pytest

from lab.pods import Pod

COLOUR = re.compile(r"\x1b\[[\d;]*m")
CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
HOSTILE = "evil\x1b]0;title\x07\x1b[2J\r\nforged\x9b31m\u202e"
COMMANDS = ["inspect", "inspect containers", "inspect pods", "prune --dry-run", "prune"]


@pytest.fixture
def guard(guard):
    return guard.using(message_limit=100_000)


@pytest.fixture
def flooded(runtime):
    for number in range(20):
        runtime.add_stopped_pod(Pod(f"job-{number}"), pad=5000)


def test_colour_only_on_a_terminal_without_no_color(guard, flooded):
    coloured = guard.on_terminal("inspect").stdout
    plain = guard.under("env", "NO_COLOR=1").on_terminal("inspect").stdout

    assert COLOUR.search(coloured)
    assert "\x1b" not in plain and COLOUR.sub("", coloured) == plain
    assert "\x1b" not in guard("inspect").stdout


def test_json_on_a_terminal_is_still_json(guard, flooded):
    assert guard.on_terminal("inspect", "-o", "json").json(status=1)["level"] == "over"


def test_progress_goes_to_a_terminal(guard, flooded):
    result = guard.on_terminal("prune", "-o", "json", stream="stderr")

    assert result.json()["removed"]
    assert "\r" in result.stderr


def test_no_progress_goes_to_a_pipe(guard, flooded):
    result = guard("prune")

    assert result.status == 0 and not CONTROL.search(result.stdout + result.stderr)


@pytest.mark.parametrize("command", COMMANDS)
def test_names_cannot_inject_escape_codes_or_lines(runtime, guard, command):
    pod = Pod(HOSTILE, HOSTILE)
    container = runtime.add_container(pod, runtime.add_sandbox(pod), HOSTILE, pad=90_000)
    runtime.containers[container].image.image = HOSTILE

    result = guard(*command.split())

    text = result.stdout + result.stderr
    assert "evil" in text
    assert not CONTROL.search(text) and "\nforged" not in text


def test_an_error_from_the_runtime_cannot_either(runtime, guard):
    runtime.fail("ListContainers", "INTERNAL", HOSTILE)

    result = guard("inspect")

    result.assert_fatal("evil")
    assert not CONTROL.search(result.stderr)


@pytest.mark.parametrize("output", ["table", "json", "yaml"])
def test_invalid_utf8_neither_voids_the_list_nor_reaches_the_output(runtime, guard, output):
    runtime.add_stopped_pod(Pod("bad-@@", "bad-@@", {"note": "bad-@@"}))
    runtime.rewrite = lambda reply: reply.replace(b"-@@", b"-\xff\xc3")

    for command in ("inspect containers", "inspect pods", "prune --all"):
        result = guard(*command.split(), "-o", output)
        assert result.status == 0 and "bad-" in result.stdout + result.stderr
    assert runtime.ids() == set()


@pytest.mark.parametrize("command", ["containers", "pods"])
def test_an_odd_name_moves_no_other_row_out_of_its_columns(runtime, guard, command):
    for name in ("a", "b" * 40, "c" * 5000, "d\x1b" * 100):
        runtime.add_stopped_pod(Pod(name))

    headings, odd, enormous, *plain = guard("inspect", command).stdout.splitlines()

    column = headings.index("VERDICT")
    assert [row.index("keep") for row in plain] == [column] * 2 and column < 500
    assert "c" * 5000 + "   default" in enormous and "d\\x1b" * 100 + "   default" in odd


def test_a_long_table_has_every_row_once_and_in_order(runtime, guard):
    runtime.add_restarting_pod(Pod("web"), exits=1500)

    rows = guard("inspect", "containers", "--no-trunc").stdout.splitlines()[1:]

    assert [row.split()[0] for row in rows] == list(runtime.containers)[::-1]
