"""The manual against the binary: flags, defaults, commands, metrics and links.

test_metrics.py ties the golden scrape to the binary and to the docs' list of metrics, and
test_prometheus.py ties the alerts to the runbook.
"""

import re
import shlex
from itertools import pairwise, takewhile
from urllib.parse import unquote

import pytest

from harness.guard import Guard
from harness.prometheus import shipped
from lab import tools

PAGES = {str(path.relative_to(tools.ROOT)): path.read_text()
         for path in sorted([*tools.ROOT.glob("*.md"), *tools.ROOT.glob("docs/*.md")])}
REFERENCE = PAGES["docs/configuration.md"]
GOLDEN = (tools.ROOT / "tests/e2e/monitoring/golden/metrics.prom").read_text()
METRICS = set(re.findall(r"^# TYPE (\w+)", GOLDEN, re.M))

FENCE = re.compile(r"^ *```\w*\n(.*?)^ *```$", re.M | re.S)
# Where a shell, kubectl or a unit would take the word for a program, and not for an argument.
INVOCATION = re.compile(r"(?:^|[|;&(]|\s--\s|ExecStart=)\s*(?:sudo +)?(?:[A-Z_]+=\S* +)*"
                        r"(?:\S*/)?cri-guard +(.*)", re.M)


@pytest.fixture(scope="module")
def node(start_node):
    return start_node()


@pytest.fixture(scope="module")
def helps(node):
    """{command: its --help}, for every command that another's help names."""
    found, commands = {}, [()]
    for command in commands:
        result = Guard(node=node)(*command, "--help")
        assert result.status == 0, result
        found[" ".join(command)] = result.stdout
        commands += [(*command, name) for name in re.findall(
            r"^  (\S+)", section(result.stdout, "Subcommands"), re.M)]
    return found


@pytest.fixture(scope="module")
def flags(helps):
    """{flag, long or short: its default or None}"""
    found = {}
    for text in helps.values():
        for names, meaning in re.findall(r"^  (-\S+)(.*(?:\n {3}.*)*)",
                                         section(text, "Options") + "\n"
                                         + section(text, "Shared options"), re.M):
            default = re.search(r"\(default (\S+)\)$", meaning)
            found |= dict.fromkeys(names.split(","), default and default[1])
    return found


@pytest.fixture(scope="module")
def complaint(node):
    """What the binary says against those arguments, or None. It never gets to act on them.

    The watermarks are compared last, after every flag and value has been accepted, and a low one
    of 100 is never below the high one.
    """
    node.path("/run/stop.yaml").write_text("low-threshold: 100")

    def check(*arguments):
        # The folder is entered before anything is compared, and only that kind of node has it.
        arguments = ["/" if before == "--host-root" else word
                     for before, word in pairwise(["", *arguments])]
        stop = ["--config=/run/stop.yaml"]
        if any(word.startswith("--low-threshold") for word in arguments):
            stop.append("--low-threshold=100")
        result = Guard(node=node)(*arguments, *stop)
        if {"-h", "--help", "--version"} & set(arguments) and result.status == 0:
            return None
        assert result.status == 2, result
        return None if "low-threshold (100) must be below" in result.stderr else result.stderr
    return check


def section(text, title):
    return text.partition(f"\n{title}:\n")[2].partition("\n\n")[0]


def code(text):
    return re.findall(r"`([^`]+)`", text)


def prose(page):
    return FENCE.sub("", page)


def rows(page, first_column):
    """The rows of each table that starts with that column, as {heading: cell}."""
    for table in re.findall(rf"^\| {first_column} \|.*(?:\n\|.*)+", page, re.M):
        headings, _, *body = ([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
                              for line in table.splitlines())
        yield from (dict(zip(headings, cells, strict=True)) for cells in body)


def invocations(script):
    """The arguments of each cri-guard command. Where there are prompts, the rest is output."""
    script = script.replace("\\\n", " ")
    script = "\n".join(re.findall(r"^ *\$ (.*)", script, re.M)) or script
    for rest in INVOCATION.findall(script):
        words = shlex.shlex(re.sub(r" \d>", " >", rest), posix=True, punctuation_chars=True)
        words.whitespace_split = True
        yield tuple(takewhile(lambda word: not re.fullmatch(r"[|;&<>()]+", word), words))


def anchors(page):
    """The ids that GitHub gives to the headings."""
    found = []
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.append(slug)
        yield slug if found.count(slug) == 1 else f"{slug}-{found.count(slug) - 1}"


def test_the_reference_lists_exactly_the_commands(helps):
    listed = {name for row in rows(REFERENCE, "Command") for name in code(row["Command"])}
    assert listed == helps.keys() - {""}


def test_help_opens_with_examples_and_the_commands_own_flags(helps):
    for text in helps.values():
        assert text.index("Examples:") < text.index("Usage:") < text.index("\nOptions:")
        assert text.index("\nOptions:") < text.index("\nShared options:")
    assert "--evict" in section(helps["prune"], "Options")
    assert "--kubeconfig" in section(helps["prune"], "Shared options")


def test_the_page_of_flags_is_the_generated_one():
    made = (tools.ROOT / "build/packaging/flags.md").read_text()
    assert PAGES["docs/flags.md"] == made, "run ./dev docs"


def test_the_page_of_flags_has_exactly_the_binarys_flags_and_defaults(flags):
    listed = {}
    for row in rows(PAGES["docs/flags.md"], "Flag"):
        names, _, default = row["Flag"].partition(" (")
        listed |= {name.partition("=")[0]: default.strip("`)") or None for name in code(names)}
    assert listed == {name: default for name, default in flags.items()
                      if name not in ("-h", "--help", "--version")}


@pytest.mark.parametrize("name", PAGES)
def test_the_binary_accepts_every_command_on(complaint, name):
    page = PAGES[name]
    inline = [span.replace("\n", " ") for span in code(prose(page))]
    commands = {each for script in FENCE.findall(page) + inline for each in invocations(script)}
    assert {command: why for command in commands if (why := complaint(*command))} == {}


def test_a_wrong_command_would_be_caught(complaint):
    commands = list(invocations("sudo ./bin/cri-guard purge  # no such command\n"
                                "systemctl enable cri-guard --now\n"
                                "kubectl exec POD -- cri-guard prune \\\n  --force | less\n"
                                "true && cri-guard run --interval 'soon' 2>log\n"))
    assert commands == [("purge",), ("prune", "--force"), ("run", "--interval", "soon")]
    for command in commands:
        assert command[-1] in complaint(*command)


def test_the_golden_scrape_has_every_metric_of_the_source():
    source = (tools.ROOT / "guard/output/metrics.cc").read_text()
    assert {f"cri_guard_{name}"
            for name in re.findall(r'\bFamily\(\s*\w+,\s*"(\w+)"', source)} == METRICS


def test_the_docs_give_each_metrics_labels():
    assert {code(row["Metric"])[0]: code(row["Labels"])
            for row in rows(PAGES["docs/metrics.md"], "Metric")} == {
        name: re.findall(r'(\w+)="', labels)
        for name, labels in re.findall(r"^(cri_guard_\w+)(\S*) ", GOLDEN, re.M)}


@pytest.mark.parametrize("name", PAGES)
def test_only_metrics_and_alerts_that_exist_are_named_on(name):
    alerts = {rule["alert"] for group in shipped("alerts.yaml")["groups"]
              for rule in group["rules"]}
    assert set(re.findall(r"\b(?:cri_guard_|CriGuard)\w+", PAGES[name])) - METRICS - alerts == set()


@pytest.mark.parametrize("name", PAGES)
def test_every_relative_link_resolves_on(name):
    page, broken = tools.ROOT / name, []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose(PAGES[name])):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or anchor and anchor not in anchors(target.read_text()):
            broken.append(link)
    assert broken == []
