"""Bash completion."""
import os
import re

from harness import BUILD, VMCTOP
from install_checks import commands, options

SCRIPT = BUILD / "share/bash-completion/completions/vmctop"


def offers(host, line):
    """What Tab offers at the end of the line."""
    words = re.sub("=$", " =", line).replace("=", " = ").split() + [""] * line.endswith(" ")
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _vmctop "$1"; printf "%s\\n" "${COMPREPLY[@]}"'
    result = host.run(["bash", "-c", script, SCRIPT, VMCTOP, *words])
    assert (result.returncode, result.stderr) == (0, "")
    return sorted(filter(None, result.stdout.splitlines()))


def test_commands_and_their_options(host):
    assert offers(host, " ") == sorted(commands(host)[1:])
    assert offers(host, "--segment show pr") == ["profile"]
    for command in commands(host):
        assert offers(host, f"{command} --") == sorted(options(host, command))
    assert offers(host, "run -- java --") == offers(host, "run java --") == offers(host, "nonsense --") == []
    assert "bash" in offers(host, "run --name shop -- bas")


def test_tables_kinds_and_formats(host):
    tables = {row["table"] for row in host.show("fields")}
    assert offers(host, "show --follow ") == sorted(table for table in tables if " " not in table and table != "compare")
    assert offers(host, "heap ") == ["chains", "classes", "diff", "suspects"]
    assert offers(host, "profile a") == ["ages", "alloc"]
    assert offers(host, "profile jit 1 --part ") == ["compilations", "jumps", "nmt", "offheap"]
    assert offers(host, "show vms --format=") == ["csv", "json", "table"]
    assert offers(host, "profile cpu 1 --format f") == ["folded"]


def test_fields(host):
    fields = host.show("fields")
    for line, table in {"show cycles": "cycles", "plan": "plan", "heap classes 1": "heap classes",
                        "profile jit 1 --part=nmt": "profile jit --part nmt"}.items():
        assert offers(host, f"{line} --sort ") == sorted(row["key"] for row in fields if row["table"] == table)
    assert offers(host, "show vms --fields=name,pi") == ["name,pid"]
    assert offers(host, "show vms --sort -rss_b") == ["-rss_bytes"]


def test_pids_pools_and_files(host):
    host.publisher("gone", "wait").kill_and_wait()
    pid = str(host.publisher("shop", "wait").pid)
    assert offers(host, "attach ") == offers(host, "doctor ") == offers(host, "profile cpu ") == [pid]
    assert offers(host, "show cycles --vm ") == [pid, "gone", "shop"]
    assert offers(host, "attach --segment nobody-uses-this ") == []
    host.vmctop("pool", "create", "prices", "--size", "1M")
    assert offers(host, "pool gc ") == ["prices"]
    (host.folder / "a dump.hprof").touch()
    (host.folder / "archive").mkdir()
    assert offers(host, "heap chains ") == offers(host, "heap diff old ") == [pid, "a dump.hprof", "archive"]
    assert offers(host, "heap diff ") == ["a dump.hprof", "archive"]
    assert offers(host, "heap diff old new --by ") == ["holder"]
    assert offers(host, "record a") == ["archive"]


def test_in_a_terminal_a_name_stays_text(host, terminal):
    host.publisher("shop $(touch harm), `touch harm`", "wait")
    env = [f"PATH={VMCTOP.parent}:{os.environ['PATH']}", f"SCRIPT={SCRIPT}", "HISTFILE=", "INPUTRC=/dev/null"]
    terminal.open(width=200, env=env, program=["bash", "--norc"])
    terminal.press('source "$SCRIPT"; PS1=$((6 * 7)):', "Enter").sees("^42:")
    terminal.press("vmctop sho\t").sees("vmctop show")
    terminal.press("vm\t--form\tcs\t--fields=source,runt\t--vm sh\t", "Enter").sees(r"^source,runtime\nagent,")
    assert not (host.folder / "harm").exists()
