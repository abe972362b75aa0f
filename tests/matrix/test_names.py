"""A JVM's name and version are what a person would say, from every source."""
import re
import shlex
import subprocess

import pytest

from attach_targets import attach
from harness import BUILD, JDK, VMCTOP, major_version, wait_for
from jstat import row_of, see_every_jvm
from scraper import Server

CLASSES = BUILD / "workloads"
WAITER = """package shop.orders;
public class Main {
    public static void main(String[] arguments) throws Exception { System.in.read(); }
}"""
EMBEDDER = r"""#include <dlfcn.h>
#include <jni.h>
#include <stdio.h>
int main(int count, char **words) {
    jint (*create)(JavaVM **, void **, void *) = dlsym(dlopen(words[1], RTLD_NOW | RTLD_GLOBAL), "JNI_CreateJavaVM");
    JavaVMOption options[] = {{words[2]}, {"-Dsun.java.command=org.host.Loader"}};
    JavaVM *jvm;
    void *jni;
    return create(&jvm, &jni, &(JavaVMInitArgs){JNI_VERSION_1_6, 2, options}) || getchar() < 0;
}"""


def names(host, command):
    """`command` takes a JVM flag. The names come from /proc, the counters and the agent."""
    see_every_jvm(host)
    found = []
    for flag, source in [("-XX:-UsePerfData", "process"), ("-XX:+UsePerfData", "counters")]:
        jvm = host.start(command(flag))
        found += wait_for(lambda: [vm["name"] for vm in host.show("vms", "--vm", str(jvm.pid)) if vm["source"] == source])
    wait_for(lambda: host.run([VMCTOP, "attach", str(jvm.pid)]).returncode == 0)
    return [*found, row_of(host, jvm.pid)["name"]]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A jar that is also a module, in a folder with a space."""
    folder = tmp_path_factory.mktemp("shop") / "my app"
    folder.mkdir()
    (folder / "Main.java").write_text(WAITER)
    (folder / "module-info.java").write_text("module shop.orders {}")
    for command in (["javac", "--release=11", "-d", "classes", "Main.java", "module-info.java"],
                    ["jar", "cfe", "shop.jar", "shop.orders.Main", "-C", "classes", "."]):
        subprocess.run([JDK / "bin" / command[0], *command[1:]], cwd=folder, check=True)
    return folder / "shop.jar"


@pytest.mark.parametrize("kind, in_file", [("class", True), ("jar", True), ("module", True), ("module", False)])
def test_the_main_class_jar_or_module(host, shop, kind, in_file):
    arguments, name = {"class": (["-cp", CLASSES, "Workload", "wait"], "Workload"), "jar": (["-jar", shop], "shop.jar"),
                       "module": (["-p", shop, "-m", "shop.orders"], "shop.orders")}[kind]
    (host.folder / "args").write_text("# the shop\n" + shlex.join(map(str, arguments)))
    assert names(host, lambda flag: [JDK / "bin/java", flag, *(["@args"] if in_file else arguments), "2"]) == [name] * 3


@pytest.mark.parametrize("tool, arguments", [("jar", ["t"]), ("javac", ["@/dev/stdin"])])
def test_a_tool_of_the_jdk(host, tool, arguments):
    assert names(host, lambda flag: [JDK / "bin" / tool, f"-J{flag}", *arguments]) == [tool] * 3


def test_an_embedded_jvm(host):
    (host.folder / "till.c").write_text(EMBEDDER)
    host.output(["cc", f"-I{JDK}/include", f"-I{JDK}/include/linux", "till.c", "-ldl", "-o", "till"])
    assert names(host, lambda flag: ["./till", JDK / "lib/server/libjvm.so", flag]) == ["till"] * 3


def test_the_version_is_the_java_release(host, jdk):
    said = host.run([jdk / "bin/java", "-version"]).stderr
    jvm = see_every_jvm(host).java("gc", "wait", agent=None, jdk=jdk)
    counted = row_of(host, jvm.pid)["version"]
    attach(host, jvm.pid)
    assert counted == row_of(host, jvm.pid)["version"] and counted.startswith(re.search(r'version "([\d._]+)', said)[1])
    beans = Server(host, "--vm", str(jvm.pid)).scrape()
    assert (beans.value("jvm_gc_collection_seconds_count", gc="G1 Concurrent GC") is None) == (major_version(jdk) < 20)
