"""heap suspects, heap diff and the referrers of chains, on real JVMs."""
import re

import pytest

from harness import VMCTOP
from heaps import dump
from leaks import ITEM, LOADER, SUSPECTS, named, start_leaks, start_server, suspects, visit

JETTY = ["servlet-api", "eclipse-jdt-core",
         *(f"jetty9-{part}" for part in "server servlet security util util-ajax http io apache-jsp".split()),
         *(f"tomcat9-{part}" for part in "jasper jasper-el el-api jsp-api juli api util util-scan".split())]
SESSION, CACHE = (f"org.eclipse.jetty.server.session.{name}" for name in ("Session", "DefaultSessionCache._sessions"))


@pytest.mark.parametrize("shape", SUSPECTS)
def test_the_owner_is_named_and_a_healthy_heap_has_none(host, shape):
    assert named(suspects(host, start_leaks(host, shape).pid)) == SUSPECTS[shape]


def test_jettys_sessions_belong_to_their_cache_and_not_to_their_timers(host):
    (host.folder / "index.jsp").write_text("Hello <%= session.getId() %>")
    jetty = start_server(host, "JettySite", JETTY)
    visit(jetty, 100, keeps_cookie=True)
    healthy = dump(host, jetty)
    assert host.vmctop("heap", "suspects", healthy).startswith("No suspect")
    visit(jetty, 6000, keeps_cookie=False)
    leaking = dump(host, jetty, "leaking.hprof")
    [row] = suspects(host, leaking)
    assert named([row]) == [(SESSION, 6001, CACHE)] and "Scheduler" in row["also_held_by"]
    assert "field _sessions of" in host.rows("heap", "chains", leaking, "--class", SESSION)[0]["chain"]
    grown = host.rows("heap", "diff", healthy, leaking, "--by", "holder")[0]
    assert grown["holder"] == CACHE and host.rows("heap", "diff", healthy, leaking)[0]["class"] == SESSION
    [grown] = host.rows("heap", "diff", healthy, leaking, "--class", SESSION)
    assert (grown["instances_before"], grown["instances_after"], grown["holder"]) == (1, 6001, CACHE)


@pytest.mark.parametrize("shape, kind, fields", [("twoOwners", ITEM, {"Leaks.map", "Leaks.list"}),
                                                 ("linkedList", "Leaks$Link", {"Leaks.head", "Leaks.tail"})])
def test_two_fields_with_the_same_objects_are_one_suspect(host, shape, kind, fields):
    [row] = suspects(host, start_leaks(host, shape).pid)
    assert (row["class"], row["instances"], {row["holder"], row["also_held_by"]}) == (kind, 20000, fields)


def test_the_retained_size_is_that_of_the_dominator_tree(host):
    file = dump(host, start_leaks(host, "listeners"))
    [row], [bus] = suspects(host, file), host.rows("heap", "classes", file, "--class", "Leaks$Bus")
    # The list's lock is counted with the list.
    assert row["retained_bytes"] == bus["retained_bytes"] - bus["shallow_bytes"]
    assert "stored in field listeners of Leaks$Bus; stored in static field bus of Leaks" in row["chain"]


def test_the_text_says_what_was_found_and_what_was_set_aside(host):
    text = host.vmctop("heap", "suspects", str(start_leaks(host, "loadersThatRun").pid))
    assert re.search(rf"^5 {LOADER} retain .*\n  held by +java.lang.Thread.target\n  first thread +Thread-\d\n"
                     r"  duplicates +Leaks\$Plugin is defined by these and by 1 other loader$", text, re.M), text
    text = host.vmctop("heap", "suspects", str(start_leaks(host, "builder").pid))
    assert re.search(r"held by +Leaks.log$", text, re.M), text
    text = " ".join(host.vmctop("heap", "suspects", str(start_leaks(host, "lruCache").pid)).split())
    assert re.match(r"No suspect.* Leaks.kept has .* but is an LRU map", text), text


def test_no_suspect_says_what_it_did_not_rule_out(host):
    text = " ".join(host.vmctop("heap", "suspects", str(start_leaks(host, "tooSmall").pid)).split())
    assert re.match(r"No suspect.* Not ruled out: .* growth in Leaks.list \(21\dK\)", text), text


def test_a_loader_without_a_duplicate_is_told_by_its_thread(host):
    [row] = suspects(host, start_leaks(host, "onlyLoaderOfAThread").pid)
    assert (*named([row]), row["thread"]) == ((LOADER, 1, "java.lang.Thread.target"), "Thread-0")
    assert row["duplicates"] == "none, but the loader of Leaks$Plugin is kept only by threads"


@pytest.mark.parametrize("shape, holder, kind", [("growingLists", "Leaks$Report.lines", "byte[]"),
                                                 ("moreLists", "Leaks.plugins", "Leaks$Report")])
def test_a_diff_tells_more_lists_from_longer_ones(host, shape, holder, kind):
    jvm = start_leaks(host, shape)
    old = dump(host, jvm)
    jvm.resume().until_waiting()
    new = dump(host, jvm, "new.hprof")
    grown = host.rows("heap", "diff", old, new, "--by", "holder")[0]
    assert (grown["holder"], grown["class"]) == (holder, kind)
    assert grown["instances_after"] == 2 * grown["instances_before"]
    assert host.rows("heap", "diff", old, new)[0]["class"] == kind
    [row] = suspects(host, new)
    assert row["holder"] == "Leaks.plugins" and row["mostly_in"].startswith("Leaks$Report.lines, about ")


def test_a_local_variable_is_told_by_its_thread(host):
    [row] = suspects(host, start_leaks(host, "localVariable").pid)
    assert (*named([row]), row["thread"]) == ((ITEM, 20000, "a thread's stack"), "importer")


def test_a_finalizer_that_is_stuck_keeps_the_others(host):
    [row] = suspects(host, start_leaks(host, "finalizers").pid)
    assert row["class"] == "Leaks$Stuck" and row["holder"].startswith("java.lang.ref.Finalizer.")


def test_every_referrer_of_a_class_and_of_an_instance(host):
    file = dump(host, start_leaks(host, "twoOwners"))

    def referrers(*options):
        counts = {}
        for row in host.rows("heap", "chains", file, "--referrers", *options):
            field = re.search(r"static field (\w+)", row["chain"])[1]
            counts[field] = counts.get(field, 0) + row["instances"]
        return counts
    assert referrers("--class", ITEM) == {"map": 20000, "list": 20000, "latest": 1}
    # A loader's description is where a command shows an id.
    loader = host.rows("heap", "classes", file, "--class", ITEM)[0]["loader"].split("#")[1]
    assert f"AppClassLoader #{loader}" in host.vmctop("heap", "chains", file, "--object", loader)
    rows = host.rows("heap", "chains", file, "--object", loader, "--referrers")
    assert {row["instances"] for row in rows} == {1}
    assert {"stored in field contextClassLoader of java.lang.Thread", f"the class loader of {ITEM}"} <= {
        row["chain"].split("; ")[0] for row in rows}
    assert "has no object 0x8" in host.run([VMCTOP, "heap", "chains", file, "--object", "0x8"]).stderr


def test_a_diff_with_a_live_jvm(host):
    jvm = start_leaks(host, "listeners")
    old = dump(host, jvm)
    jvm.resume().until_waiting()
    [row] = host.rows("heap", "diff", old, str(jvm.pid), "--class", "Leaks$Job")
    assert list(row.values())[:6] == ["Leaks$Job", 20000, 40000, 20000 * 16, 20000 * 432, "Leaks$Bus.listeners"]
    text = host.vmctop("heap", "diff", old, str(jvm.pid))
    assert re.search(r"By owning field\n.*\n +\+8.3M +\+31\dK +20000 +40000  Leaks\$Bus.listeners: Leaks\$Job\n", text), text
    assert re.search(r"By class\n.*\n.*  Leaks\$Job\n", text), text
    assert host.rows("heap", "diff", old, old) == [] and "Nothing grew" in host.vmctop("heap", "diff", old, old)


def test_a_diff_matches_loaders_and_lambdas_across_runs(host):
    old = dump(host, start_leaks(host, "loadersInAList"))
    later = start_leaks(host, "loadersInAList", "-Xmx4g")
    later.resume().until_waiting()
    new = dump(host, later, "new.hprof")
    rows = host.rows("heap", "diff", old, new, "--class", "Leaks*")
    assert [(row["class"], row["instances_before"], row["instances_after"], row["loader"]) for row in rows] == [
        ("Leaks$Plugin", 30, 60, LOADER)]
    [shrunk] = host.rows("heap", "diff", new, old, "--class", "Leaks*")
    assert shrunk["shallow_bytes_change"] == -30 * 16 and shrunk["holder"] == "Leaks.plugins"
    assert "give the older dump first" in host.run([VMCTOP, "heap", "diff", new, old]).stderr
    assert "older dump" not in host.run([VMCTOP, "heap", "diff", old, new]).stderr
    assert "no class named 'Plugin'" in host.run([VMCTOP, "heap", "diff", old, new, "--class", "Plugin"]).stderr


@pytest.mark.parametrize("arguments, message", [
    ("diff a", "then a later one"), ("diff 1 2", "must be a file"), ("diff a b c", "'c'"), ("diff absent 1", "No such file"),
    ("diff a b --by class", "--by holder"), ("suspects a --class b", "does not take --class"),
    ("chains a --referrers", "needs --class or --object"), ("chains a --object 12", "such as 0x"),
    ("chains 1 --object 0x10", "needs a file")])
def test_bad_usage(host, arguments, message):
    result = host.run([VMCTOP, "heap", *arguments.split()])
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr, result.stderr
