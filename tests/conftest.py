"""The fixtures that the system tests and the matrix share."""
import fcntl
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("profiling", "members")

from cgroups import Groups
from harness import MB, Host
from terminal import Terminal


# A test leaves up to 16 MB of dead VMs' objects, and a starting VM removes deaths beyond 48 MB.
MAX_WORKERS = 3
# In a smaller one, it removes them sooner.
ROOMY_SHM = 2048 * MB


def pytest_configure(config):
    config.addinivalue_line("markers", "alone: no other test runs beside this one")


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests also wait."""
    return min(len(os.sched_getaffinity(0)) + 1, MAX_WORKERS) if shutil.disk_usage("/dev/shm").total >= ROOMY_SHM else 0


def pytest_collection_modifyitems(items):
    """At the end, a test that runs alone holds up the fewest others."""
    items.sort(key=lambda item: bool(item.get_closest_marker("alone")))


@pytest.fixture(autouse=True)
def turn(request, tmp_path_factory, worker_id):
    """Each worker's temporary folder is in that of the run."""
    own = tmp_path_factory.getbasetemp()
    with open((own if worker_id == "master" else own.parent) / "turn.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH)
        yield


@pytest.fixture(scope="session", autouse=True)
def usual_signals():
    """A shell's background job or nohup ignores these, and so would every program that a test starts."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture
def host(tmp_path):
    made = Host(tmp_path)
    yield made
    made.close()


@pytest.fixture
def terminal(host):
    made = Terminal(host)
    yield made
    made.close()


@pytest.fixture
def groups(host):
    made = Groups(host)
    yield made
    made.close()


@pytest.fixture(scope="session")
def german(tmp_path_factory):
    """The environment of a locale that writes decimal commas."""
    folder = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8"], check=True)
    return {"LOCPATH": str(folder), "LC_ALL": "de_DE.UTF-8"}


@pytest.fixture(scope="session")
def own_mounts():
    """A prefix that gives a command a mount namespace to itself."""
    prefix = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("user and mount namespaces are not allowed here")
    return prefix


@pytest.fixture
def pool_file(host):
    host.vmctop("pool", "create", "prices", "--size", "4M", "--watermark", "50%")
    return Path(f"/dev/shm/vmctop.{host.segment}.pool.prices")
