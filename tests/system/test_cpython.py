"""The CPython agent, against gc.get_stats(). VMC_PYTHON names another interpreter to try."""
import json
import os
import re
import zipfile

import pytest
from harness import TIMEOUT_S, VMCTOP, java_command, wait_for
from recorder import Recorder
from runtimes import NODE, PYTHON, RUN, below_scripts, moved_tree, needs_cpython, run_unharmed, write

pytestmark = needs_cpython

WAIT = "print('waiting', flush=True); input()"
GARBAGE = "import gc\nfor i in range(4321): a = []; a.append(a)\ndel a\n"


def test_cycles_match_the_collectors_own_counts(host):
    before, after = json.loads(host.output([*RUN, PYTHON, write(host, "app.py", """
import gc, json
gc.disable(); before = gc.get_stats(); gc.enable()
for i in range(60000): a = []; a.append(a)
gc.collect(0), gc.collect(1), gc.collect()
gc.disable(); print(json.dumps([before, gc.get_stats()]))""")]))
    vm, cycles = host.only_vm(), host.show("cycles")
    assert (vm["name"], vm["runtime"], vm["state"], vm["lost_records"]) == ("app.py", "cpython", "exited", 0)
    assert cycles[-1]["gc_id"] + 1 == sum(stats["collections"] for stats in after)
    since = [cycle for cycle in cycles if cycle["gc_id"] >= sum(stats["collections"] for stats in before)]
    for generation, (old, new) in enumerate(zip(before, after)):
        own = [cycle for cycle in since if cycle["cause"] == f"generation {generation}"]
        assert len(own) == new["collections"] - old["collections"] > 0
        assert sum(cycle["objects_collected"] for cycle in own) == new["collected"] - old["collected"]
        assert {cycle["type"] for cycle in own} == {"full" if generation == 2 else "young"}
    assert all(0 < cycle["cpu_us"] <= cycle["pause_us"] * 1.1 + 2 for cycle in since if cycle["objects_collected"])
    assert all(value is None for row in cycles for key, value in row.items() if key.endswith("_bytes"))
    assert vm["live_bytes"] is vm["heap_used_bytes"] is vm["alloc_bytes"] is None


def test_a_collection_at_the_recursion_limit_counts(host):
    counted = host.output([*RUN, PYTHON, "-c", """
import gc, sys
def descend(kept): descend([kept, [[], [], {}]])
sys.setrecursionlimit(50), gc.set_threshold(1)
try: descend([])
except RecursionError: gc.disable()
print(sum(stats["collections"] for stats in gc.get_stats()))"""])
    assert host.show("cycles")[-1]["gc_id"] + 1 == int(counted)


def test_nothing_is_said_of_a_heap_that_is_not_visible(host, terminal):
    python = host.start_waiting([*RUN, PYTHON, "-c", f"import gc; gc.collect(); gc.disable()\n{GARBAGE}gc.collect(); {WAIT}"])
    vm, [plan] = host.only_vm(), host.rows("plan")
    assert (vm["pid"], vm["threads"], vm["alarm"], vm["why"]) == (python.pid, 1, "ok", "heap size not visible")
    assert (plan["verdict"], plan["advised_heap_bytes"], plan["why"]) == ("unknown", None, "its GCs report no heap sizes")
    assert "visible: what it publishes" in host.vmctop("doctor", str(python.pid))
    terminal.open().sees(r"OBJECTS.*full +generation 2 [^\n]* 4\.?3")
    terminal.press("i").sees("not a HotSpot JVM")
    terminal.press("Escape").sees("heap size not visible")
    terminal.press("Enter").sees(r"Cycles of.*OBJECTS")
    terminal.press("Enter").sees(r"objects collected +4\.?3")


def test_a_forked_child_is_its_own_vm(host):
    child = int(host.output([*RUN, PYTHON, "-W", "error", "-c", """
import gc, os
gc.collect()
if not os.fork():
    gc.collect(), gc.collect(), gc.collect()
    print(os.getpid(), flush=True)
    os._exit(0)
os.wait()
gc.disable()
if not os.fork():
    gc.collect(), gc.collect()
    raise SystemExit
os.wait()"""]))
    vms = host.show("vms", "--sort", "full_cycles")
    assert [(vm["full_cycles"], vm["state"]) for vm in vms] == [(1, "exited"), (2, "exited"), (3, "exited")]
    assert vms[2]["pid"] == child and len({vm["vm"] for vm in vms}) == 3


def test_a_series_of_short_lived_children_shows_only_those_that_matter(host):
    """On a busy host a series breaks now and then, so it runs until one child has gone unseen."""
    python = host.start([*RUN, PYTHON, "-c", f"""
import gc, os, time
gc.set_threshold(0)
def objects(): return {{name for name in os.listdir("/dev/shm") if name.startswith("vmctop.{host.segment}.")}}
def child(work):
    if not (pid := os.fork()):
        work(), os._exit(0)
    os.waitpid(pid, 0)
    return pid
def series():
    before = None
    while before != (before := objects()):
        unseen = child(int)
    return unseen
print(series(), child(gc.collect), flush=True)
series(), time.sleep(0.2)
print(child(int))"""])
    unseen, collecting, later = map(int, python.communicate(timeout=TIMEOUT_S)[0].split())
    cycles = {vm["pid"]: vm["cycles"] for vm in host.show("vms")}
    assert (cycles.get(unseen), cycles[collecting], cycles[later]) == (None, 1, 0)


@pytest.mark.parametrize("end", ["os._exit(1)", "raise SystemExit(1)"])
def test_each_child_of_a_crash_loop_is_shown(host, end):
    host.output([*RUN, PYTHON, "-c", f"import os\nfor i in range(20):\n if not os.fork(): {end}\n os.wait()"])
    assert [vm["exit_status"] for vm in host.show("vms")].count(1) == 20


def test_a_child_that_is_not_shown_yet_opens_nothing_as_it_fails(host):
    """By then it may have put itself in a sandbox that kills it for that."""
    program = "import gc, os\ngc.disable()\nif not os.fork(): os._exit(3)\nprint(os.wait()[1] >> 8)"
    assert host.output([*RUN, PYTHON, "-c", program]) == "3\n" and len(host.objects()) == 1


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_no_child_of_multiprocessing_or_subprocess_seems_to_die(host, method):
    run_unharmed(host, [PYTHON, write(host, "jobs.py", f"""
import gc, multiprocessing, subprocess
def job():
    for i in range(5): gc.collect()
if __name__ == "__main__":
    subprocess.run(["true"], preexec_fn=lambda: None)
    child = multiprocessing.get_context("{method}").Process(target=job)
    child.start(), child.join(), print(child.exitcode)""")])
    wait_for(lambda: {vm["state"] for vm in host.show("vms")} == {"exited"}, lambda: host.show("vms"))
    assert [vm["full_cycles"] >= 5 for vm in host.show("vms")].count(True) == 1


def test_each_program_that_a_process_execs_is_recorded(host):
    write(host, "first.py", "import gc, os, sys; gc.collect(); gc.collect(); os.execv(sys.argv[1], sys.argv[1:])")
    process = host.start_waiting([*RUN, PYTHON, "first.py", PYTHON, "first.py", *java_command("gc", "wait", agent=None)])
    vms = host.show("vms")
    assert sorted((vm["runtime"], vm["state"], vm["full_cycles"]) for vm in vms) == [
        ("cpython", "exited", 2), ("cpython", "exited", 2), ("hotspot", "running", 1)]
    assert len({vm["vm"] for vm in vms}) == 3 and process.pid in {vm["pid"] for vm in vms}
    recorder = Recorder(host)
    wait_for(lambda: len(recorder.rows("cycles")) == sum(vm["cycles"] for vm in vms))


def test_a_failed_exec_is_no_exit(host):
    python = host.start_waiting([*RUN, PYTHON, "-c", f"import os\ntry: os.execlp('no-such', 'x')\nexcept OSError: {WAIT}"])
    assert host.only_vm()["state"] == "running"
    python.kill_and_wait()
    assert host.only_vm()["state"] == "died"


@pytest.mark.parametrize("program, status", [
    ("raise SystemExit(4)", 4), ("1 / 0", 1), ("raise KeyboardInterrupt", -2), ("import os; os._exit(status=5)", 5),
    ("""import inspect, os, pickle, sys
print(sys.path, sys.modules.get("sitecustomize"), "vmcagent" in sys.modules, os.execve in os.supports_fd)
for function in os._exit, os.execv, os.execve: print(function, inspect.signature(function), pickle.dumps(function))""", 0)])
def test_the_program_sees_no_difference(host, program, status):
    assert run_unharmed(host, [PYTHON, "-c", program]).returncode == status
    assert host.only_vm()["state"] == "exited"


@pytest.mark.parametrize("theirs", ["print('theirs')", "import no_such_module"])
def test_the_users_path_and_sitecustomize_stay(host, theirs):
    write(host, "mine/sitecustomize.py", theirs)
    command, env = [PYTHON, "-c", "import sys; print(sys.path, sys.modules.get('sitecustomize'))"], {"PYTHONPATH": "mine"}
    result = run_unharmed(host, command, run=[*RUN, *RUN], env=env)
    assert ("mine/sitecustomize.py" in result.stdout) != ("no_such_module" in result.stderr)
    assert len(host.objects()) == 1


def test_names_and_a_venv(host):
    host.output([PYTHON, "-m", "venv", "--without-pip", "venv"])
    write(host, "shop/main.py", "")
    for arguments in (["-m", "shop.main", "-m", "x"], ["-Bmshop.main"], ["shop/main.py"], ["-c", "0"]):
        host.output([*RUN, "venv/bin/python", *arguments], env={"PYTHONPATH": ""})
    host.vmctop("run", "--name", "given", "--", PYTHON, "shop/main.py")
    assert sorted(vm["name"] for vm in host.show("vms")) == ["given", "main.py", "python", "shop.main", "shop.main"]


@pytest.mark.parametrize("flags", [["-I"], ["-W", "ignore", "-BS"], ["-E"]])
def test_an_isolated_python_runs_unwatched_and_says_so(host, flags):
    python = host.start_waiting([*RUN, PYTHON, *flags, "-c", WAIT], stderr=-1)
    assert "with -E, -I or -S, Python loads no agent" in host.vmctop("doctor", str(python.pid))
    run_unharmed(host, [PYTHON, *flags, "-c", "import sys; print(sys.path)"])
    assert python.communicate(b"\n")[1] == b""
    assert python.returncode == 0 and not host.objects()


def test_a_subinterpreter_is_its_own_vm(host):
    result = run_unharmed(host, [PYTHON, write(host, "app.py", """
try: import _interpreters as interpreters
except ImportError: import _xxsubinterpreters as interpreters
other = interpreters.create()
interpreters.run_string(other, "import gc; gc.collect(); gc.collect()")
interpreters.destroy(other)""")])
    vms = host.show("vms", "--sort", "name")
    others = [] if vms[0]["version"].startswith("3.9.") else [("app.py/interpreter-1", 2, "exited")]
    assert result.returncode == 0
    assert [(vm["name"], vm["full_cycles"], vm["state"]) for vm in vms] == [("app.py", 0, "exited"), *others]


def test_a_moved_tree_is_not_written_to_and_may_lack_a_usable_agent(host):
    agents, run = moved_tree(host, "a b's \"c\"")
    files, command = sorted(agents.rglob("*")), [PYTHON, "-c", "print(1)"]
    run_unharmed(host, command, run=[*run, *RUN], env={"PYTHONDONTWRITEBYTECODE": ""})
    run_unharmed(host, command, run=[*RUN, *run], env={"PYTHONDONTWRITEBYTECODE": ""})
    assert sorted(agents.rglob("*")) == files and len(host.objects()) == 2
    (agents / "cpython-agent.abi3.so").write_text("for another machine")
    run_unharmed(host, below_scripts(host, command), run=run)
    assert re.fullmatch(r"vmctop: running unwatched: .*cpython-agent.abi3.so: .*\n", host.run([*run, *command]).stderr)
    assert "a path with a colon" in host.run([*moved_tree(host, "a:b")[1], *command]).stderr
    assert len(host.objects()) == 2


def tree_for_another_python(host, change):
    """Returns a `vmctop run` whose agent starts in a Python that `change` has altered."""
    agents, run = moved_tree(host, "tree")
    source = zipfile.Path(agents / "cpython-agent.zip", "sitecustomize.py").read_text()
    with zipfile.ZipFile(agents / "cpython-agent.zip", "w") as archive:
        archive.writestr("sitecustomize.py", f"import _imp, gc, sys\n{change}\n{source}")
    return run


@pytest.mark.parametrize("change, cause", [
    ("sys.version_info = (3, 8, 0)", "the agent serves CPython 3.9 and any later 3.x, and this is 3.8"),
    ("sys.version_info = (4, 0, 0)", "and this is 4.0"),
    ("sys.abiflags = 't'", "no free-threaded"),
    ("_imp.extension_suffixes = lambda: ['.abi4.so']", "needs CPython's stable ABI"),
    ("del gc.callbacks", "lacks the gc.callbacks"),
    ("gc.get_stats = lambda: [{'runs': 1}]", "lacks the gc.callbacks or gc.get_stats()"),
    ("gc.get_stats = lambda: {'young': 1}", "lacks the gc.callbacks or gc.get_stats()")])
def test_a_python_that_the_agent_does_not_serve(host, change, cause):
    run = tree_for_another_python(host, change)
    assert [cause in line for line in host.run([*run, PYTHON, "-c", "0"]).stderr.splitlines()] == [True]
    python = host.start_waiting([*run, "env", PYTHON, "-c", WAIT], stderr=-1)
    assert cause in host.vmctop("doctor", str(python.pid))
    assert python.communicate(b"\n")[1] == b"" and not host.objects()


def test_a_later_release_with_two_generations(host):
    run = tree_for_another_python(host, "sys.version_info = (3, 99, 0); gc.get_stats = lambda real=gc.get_stats: real()[:2]")
    host.output([*run, PYTHON, "-c", "import gc; gc.disable(); gc.collect(0); gc.collect(1)"])
    assert [(cycle["cause"], cycle["type"]) for cycle in host.show("cycles")[-2:]] == \
        [("generation 0", "young"), ("generation 1", "full")]


def test_a_python_that_is_loaded_late(host):
    """As a web server's module is."""
    library = host.output([PYTHON, "-c", "import sysconfig; print('{LIBDIR}/{LDLIBRARY}'.format(**sysconfig.get_config_vars()), end='')"])
    if not library.endswith(".so") or not os.path.exists(library):
        pytest.skip("this Python has no shared library")
    write(host, "server.c", """#include <dlfcn.h>
        int main(int count, char **words) {
            int (*run)(int, char **) = dlsym(dlopen(words[1], RTLD_NOW | RTLD_GLOBAL), "Py_BytesMain");
            return run(count - 1, words + 1);
        }""")
    host.output(["cc", "server.c", "-o", "server"])
    assert run_unharmed(host, ["./server", library, "-c", "print(1)"]).stdout == "1\n"
    assert host.only_vm()["runtime"] == "cpython"


@pytest.mark.parametrize("options, cause", [("size=4k", ""), ("ro", "Read-only")])
def test_both_agents_without_room_in_dev_shm(host, own_mounts, options, cause):
    for command in [[PYTHON, "-c", "import gc; gc.collect(); print(1)"]] + [[NODE, "-p", "1"]] * bool(NODE):
        result = host.run([*own_mounts, "sh", "-c", f'mount -t tmpfs -o {options} none /dev/shm && exec "$@"', "-",
                           VMCTOP, "run", "--", *command])
        assert (result.returncode, result.stdout) == (0, "1\n") and cause in result.stderr
        assert bool(cause) == bool(result.stderr)
