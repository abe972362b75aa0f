"""A signal that ends Node.js or CPython in an orderly way is an exit, and nothing else changes."""
import os
import signal

import pytest
from harness import wait_for
from runtimes import NODE, PYTHON, RUN, needs_cpython, needs_node, run_unharmed, write

ORDERLY = [signal.SIGTERM, signal.SIGINT, signal.SIGHUP]
PYTHON_WAITS = "print('waiting', flush=True); input()"
NODE_WAITS = "console.log('waiting'); setInterval(() => {}, 1000);"


def states(host):
    return [vm["state"] for vm in host.show("vms")]


def signalled(host, command, number):
    """The status and later output of a program that gets the signal, which watching must not change."""
    def ending(prefix):
        process = host.start_waiting([*prefix, *command], preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
        process.send_signal(number)
        return process.stdout.read().decode(), process.wait()
    plain = ending([])
    assert ending(RUN) == plain
    return plain


@needs_cpython
@pytest.mark.parametrize("number", [*ORDERLY, signal.SIGKILL, signal.SIGUSR2], ids=lambda number: number.name)
def test_python_with_default_actions(host, number):
    program = f"import signal; signal.signal(signal.SIGINT, signal.SIG_DFL); {PYTHON_WAITS}"
    assert signalled(host, [PYTHON, "-c", program], number) == ("", -number)
    assert states(host) == ["exited" if number in ORDERLY else "died"]


@needs_node
@pytest.mark.parametrize("number", [*ORDERLY, signal.SIGKILL, signal.SIGUSR2], ids=lambda number: number.name)
def test_node_with_default_actions_and_a_worker(host, number):
    program = f"""new (require('worker_threads').Worker)(
        "require('worker_threads').parentPort.postMessage(0); setInterval(() => {{}}, 1000)", {{eval: true}})
        .on('message', () => {{ {NODE_WAITS} }})"""
    assert signalled(host, [NODE, write(host, "app.js", program)], number) == ("", -number)
    assert states(host) == ["exited" if number in ORDERLY else "died"] * 2


@needs_cpython
@pytest.mark.parametrize("program, ending", [
    ("""
def stop(number, frame):
    os.write(1, b"stopping\\n"), signal.signal(number, earlier), signal.raise_signal(number)
earlier = signal.signal(signal.SIGTERM, stop)
print('waiting', flush=True)
while True: time.sleep(0.01)""", ("stopping\n", -15)),
    ("""
async def main():
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    print("waiting", flush=True)
    await stop.wait()
    print(loop.remove_signal_handler(signal.SIGTERM), signal.getsignal(signal.SIGTERM) is signal.SIG_DFL, flush=True)
    signal.raise_signal(signal.SIGTERM)
asyncio.run(main())""", ("True True\n", -15)),
    (f"faulthandler.register(signal.SIGTERM, open('trace', 'w'), chain=True); {PYTHON_WAITS}", ("", -15)),
    ("""
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
print("waiting", flush=True), print(int(signal.sigwait([signal.SIGTERM])))""", ("15\n", 0))],
    ids=["raised again", "asyncio", "faulthandler", "sigwait"])
def test_pythons_own_handlers(host, program, ending):
    command = [PYTHON, "-c", f"import asyncio, faulthandler, os, signal, time\n{program}"]
    assert signalled(host, command, signal.SIGTERM) == ending
    assert states(host) == ["exited"]


@needs_node
@pytest.mark.parametrize("handler, ending", [
    ("process.on('SIGTERM', () => { console.log('stopping'); process.exit(3); })", ("stopping\n", 3)),
    ("process.once('SIGTERM', () => { console.log('stopping'); process.kill(process.pid); })", ("stopping\n", -15)),
    ("process.on('SIGTERM', () => {}).removeAllListeners('SIGTERM')", ("", -15))], ids=["kept", "raised again", "removed"])
def test_nodes_own_handlers(host, handler, ending):
    assert signalled(host, [NODE, "-e", f"{handler}; {NODE_WAITS}"], signal.SIGTERM) == ending
    assert states(host) == ["exited"]


@needs_node
def test_ctrl_c_after_a_script_that_could_be_interrupted(host):
    program = f"require('vm').runInThisContext('1', {{breakOnSigint: true}}); {NODE_WAITS}"
    assert signalled(host, [NODE, "-e", program], signal.SIGINT) == ("", -2)
    assert states(host) == ["exited"]


@needs_cpython
def test_python_sees_the_same_handlers(host):
    result = run_unharmed(host, [PYTHON, "-c", """
import _signal, inspect, signal
for number in 1, 2, 15: print(signal.getsignal(number), signal.signal(number, signal.SIG_DFL), signal.getsignal(number))
print(_signal.signal, inspect.signature(_signal.signal), signal.signal.__doc__, signal.pthread_sigmask(0, []))
for arguments in (9, signal.SIG_DFL), (15, 7), (15,):
    try: _signal.signal(*arguments)
    except Exception as error: print(repr(error))"""])
    assert result.returncode == 0 and states(host) == ["exited"]


@needs_node
def test_node_sees_the_same_listeners(host):
    result = run_unharmed(host, [NODE, "-p", "process.eventNames().map(name => [name, process.listeners(name)])"])
    assert "removeListener" in result.stdout and states(host) == ["exited"]


@needs_cpython
def test_an_ignored_or_handled_signal_is_no_exit(host):
    python = host.start_waiting(["nohup", *RUN, PYTHON, "-c", f"""import os, signal
signal.signal(signal.SIGTERM, lambda *_: None)
os.kill(os.getpid(), signal.SIGHUP), os.kill(os.getpid(), signal.SIGTERM); {PYTHON_WAITS}"""])
    assert states(host) == ["running"]
    python.kill_and_wait()
    assert states(host) == ["died"]


@needs_node
def test_a_signal_that_node_sends_itself_is_treated_like_any_other(host):
    node = host.start_waiting([*RUN, NODE, "-e", f"process.kill(process.pid, 'SIGCONT'); {NODE_WAITS}"])
    assert states(host) == ["running"]
    node.kill_and_wait()
    assert run_unharmed(host, [NODE, "-e", "process.kill(process.pid, 'SIGKILL')"]).returncode == -9
    assert states(host) == ["died", "died"]


@needs_cpython
def test_the_first_process_of_a_container_gets_no_handler(host, own_mounts):
    program = "import ctypes, os; os.kill(1, 15); print(ctypes.CDLL(None).signal(15, 0))"
    assert host.output([*own_mounts, "--pid", "--fork", "--mount-proc", *RUN, PYTHON, "-c", program]) == "0\n"
    assert states(host) == ["exited"]


@needs_cpython
@pytest.mark.parametrize("method, pools", [("fork", 10), ("spawn", 1), ("forkserver", 1)])
@pytest.mark.alone  # A hundred dead workers could push those of other tests out of /dev/shm.
def test_the_workers_of_a_pool_exit(host, method, pools):
    """This includes workers that are terminated while they start."""
    result = run_unharmed(host, [PYTHON, write(host, "jobs.py", f"""
import multiprocessing
if __name__ == "__main__":
    for work in [range(50), []] * {pools}:
        with multiprocessing.get_context("{method}").Pool(5) as pool:
            print(sum(pool.map(abs, work)))""")])
    wait_for(lambda: set(states(host)) <= {"exited", "died"}, "the pool's helper processes to end")
    assert result.returncode == 0 and set(states(host)) == {"exited"} and len(states(host)) > 1
    assert not [name for name in os.listdir("/dev/shm") if name.startswith(f".vmctop.{host.segment}")]


@needs_cpython
@pytest.mark.parametrize("program, status", [
    ("import curses; os.environ['TERM'] = 'xterm'; curses.initscr(); stop()", 1),
    ("libc.signal(15, ctypes.c_void_p(libc.signal(15, 1))); stop()", -15),
    ("action = ctypes.create_string_buffer(256); libc.sigaction(15, None, action); print(action.raw[:8], libc.signal(1, 0))", 0),
    ("import sys, _signal; del sys.modules['_signal']; import _signal; print(_signal.getsignal(15))", 0),
    ("threading.Thread(target=lambda: (stop(), os._exit(9))).start(); threading.Event().wait()", -15)],
    ids=["ncurses resets the terminal", "saved and restored", "asked", "imported again", "sent by a thread"])
def test_native_code_finds_the_default_action(host, program, status):
    assert run_unharmed(host, [PYTHON, "-c", f"""import ctypes, os, threading
libc, stop = ctypes.CDLL(None), lambda: os.kill(os.getpid(), 15)
libc.signal.restype = ctypes.c_void_p
{program}"""]).returncode == status


@needs_cpython
def test_the_workers_of_a_containers_first_process_exit(host, own_mounts):
    program = "import os\nif not (pid := os.fork()): os.kill(os.getpid(), 15)\nprint(os.waitpid(pid, 0)[1])"
    assert host.output([*own_mounts, "--pid", "--fork", "--mount-proc", *RUN, PYTHON, "-c", program]) == "15\n"
    assert states(host) == ["exited"] * 2
