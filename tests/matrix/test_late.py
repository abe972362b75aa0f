"""The agent loaded into a JVM that is already running."""
import shutil
import subprocess

import pytest

from harness import AGENT, java_command, major_version


def load(host, jdk, jvm, options, file="libvmcagent.so"):
    """From a copy that is gone at once. The quotes keep jcmd from splitting at `=`."""
    copy = host.folder / file
    shutil.copy(AGENT, copy)
    host.jcmd(jvm, "JVMTI.agent_load", copy, f'"{options}"', jdk=jdk)
    copy.unlink()


def test_only_a_failed_attach_is_tried_again(host, jdk):
    if major_version(jdk) == 8:
        pytest.skip("the jcmd of JDK 8 cannot load agents")
    jvm = host.start_waiting(java_command("gc", "wait", "gc", agent=None, jdk=jdk), stderr=subprocess.PIPE)
    load(host, jdk, jvm, "group=no-such-group")
    assert not host.objects()
    load(host, jdk, jvm, "name=first", "second-libvmcagent.so")
    for file in ("libvmcagent.so", "second-libvmcagent.so", "third-libvmcagent.so"):
        load(host, jdk, jvm, "name=again", file)
    assert jvm.resume().wait() == 0
    vm = host.only_vm()
    assert (vm["name"], vm["full_cycles"], vm["state"]) == ("first", 1, "exited")
    assert b"twice" not in jvm.stderr.read()
