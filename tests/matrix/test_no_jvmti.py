"""A JVM that refuses JVMTI, from before the release on which the agent can start without it."""
from harness import java_command
from jdk_homes import fetch


def test_it_runs_unwatched(host):
    flags = ["--enable-preview", "-XX:+UnlockExperimentalVMOptions", "-XX:-VMContinuations"]
    result = host.run(java_command("gc", "exit=7", jdk=fetch(20), flags=flags))
    assert result.returncode == 7 and "monitoring is off: this JVM refuses JVMTI" in result.stderr
    assert host.show("vms") == []
