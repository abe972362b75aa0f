"""The Node.js agent, against V8's own trace."""
import json
import re
import shutil

import pytest
from advice import needs_idle_cores
from harness import BUILD, MB, ROOT, VMCTOP, wait_for
from install_checks import MAKE
from runtimes import NODE, RUN, below_scripts, moved_tree, needs_node, run_unharmed, write

pytestmark = needs_node

CHURN = "let kept = []; for (let i = 0; i < 2e6; i++) { kept.push({i}); if (kept.length > 3e5) kept = []; }"
WAIT = "console.log('waiting'); process.stdin.once('data', () => process.exit());"
WORKER = "const {Worker} = require('worker_threads');"


def tells_of_forced_gcs(vm):
    return not vm["version"].startswith("18.")


def states(host):
    return {vm["name"]: vm["state"] for vm in host.show("vms")}


def parse_trace(trace):
    """From Node.js 25 on, each line is JSON."""
    return [json.loads(line.split(" GC: ")[1]) if " GC: {" in line else dict(re.findall(r"(\S+)=(\S+)", line))
            for line in trace.splitlines() if " gc=" in line or " GC: {" in line]


def test_cycles_match_the_trace(host):
    trace = host.output([*RUN, NODE, "--expose-gc", "--trace-gc", "--trace-gc-nvp",
                         write(host, "churn.js", f"require('fs').writeSync(1, 'begun'); {CHURN} gc();")])
    logged = parse_trace(trace)
    vm, cycles = host.only_vm(), host.show("cycles")
    assert (vm["name"], vm["runtime"], vm["state"], vm["lost_records"]) == ("churn.js", "node", "exited", 0)
    assert vm["version"] == host.output([NODE, "-p", "process.versions.node"]).strip()
    # A build without a start-up snapshot collects before it runs any preload.
    assert 5 < len(parse_trace(trace.split("begun")[1])) <= len(cycles) == vm["cycles"] <= len(logged)
    for cycle, line in zip(reversed(cycles), reversed(logged)):
        assert cycle["type"] == ("young" if line["gc"] == "s" else "full")
        assert cycle["heap_before_bytes"] == pytest.approx(int(line.get("total_size_before") or line["start_object_size"]), abs=MB)
        assert cycle["heap_after_bytes"] == pytest.approx(int(line.get("total_size_after") or line["end_object_size"]), abs=MB)
        assert cycle["heap_after_bytes"] == cycle["eden_after_bytes"] + cycle["old_after_bytes"]
        assert cycle["cpu_us"] > 0 and cycle["minor_faults"] is not None
    # The process can be descheduled between V8's reading of the clock and ours.
    errors = sorted(abs(cycle["pause_us"] - float(line["pause"]) * 1000)
                    for cycle, line in zip(reversed(cycles), reversed(logged)))
    assert errors[len(errors) // 4] < 1000
    promoted = sum(int(line["promoted"]) for line in logged[-len(cycles):] if line["gc"] == "s")
    assert vm["promoted_bytes"] == pytest.approx(promoted, rel=0.2)
    assert vm["live_bytes"] == cycles[-1]["heap_after_bytes"]
    assert cycles[-1]["cause"] == ("forced" if tells_of_forced_gcs(vm) else None)


@needs_idle_cores
def test_limits_and_the_wording_of_the_diagnosis(host):
    program = f"{'gc(); ' * 10}console.log(require('v8').getHeapStatistics().heap_size_limit); {WAIT} // --max-old-space-size=9"
    node = host.start([*RUN, NODE, "--expose-gc", "-e", program], env={"NODE_OPTIONS": "--max-old-space-size=200"})
    [limit] = node.until_waiting()
    vm = host.only_vm()
    assert (vm["name"], vm["pid"], vm["heap_max_bytes"], vm["old_max_bytes"]) == ("node", node.pid, int(limit), 200 * MB)
    assert vm["why"].startswith("forced GCs: 10") if tells_of_forced_gcs(vm) else vm["finding"] is None
    [plan] = host.rows("plan")
    # The second while those pauses are much of its life so far.
    assert (plan["verdict"], plan["advised_heap_bytes"]) in (("oversized", 48 * MB), ("ok", 200 * MB))


def test_running_out_of_memory_is_a_death_with_its_cause(host):
    result = host.run(["sh", "-c", 'ulimit -c 0; exec "$@"', "-", *RUN, NODE, "--max-old-space-size=24", "-e",
                       "for (let list = null;;) list = {list, more: [1, 2, 3]};"])
    vm = host.only_vm()
    assert result.returncode < 0 and vm["state"] == "died" and vm["old_after_gc_pct"] > 75


def test_each_worker_is_a_vm(host):
    write(host, "worker.js", "for (let i = 0; i < 5; i++) gc(); require('worker_threads').parentPort.postMessage(0); setInterval(() => {}, 1000);")
    node = host.start_waiting([*RUN, NODE, "--expose-gc", write(host, "server.js", f"""{WORKER}
        new Worker('./worker.js', {{resourceLimits: {{maxOldGenerationSizeMb: 50}}}}).on('message', () => {{ {WAIT} }});""")])
    main, worker = host.show("vms", "--sort", "name")
    assert (main["name"], worker["name"]) == ("server.js", "server.js/worker-1")
    assert main["pid"] == worker["pid"] == node.pid and main["vm"] != worker["vm"]
    assert worker["full_cycles"] >= 5 > main["full_cycles"]
    assert worker["old_max_bytes"] == 50 * MB < main["old_max_bytes"] < main["heap_max_bytes"]
    assert main["rss_bytes"] > 0 and worker["rss_bytes"] is None
    assert node.resume().wait() == 0 and set(states(host).values()) == {"exited"}


def test_workers_end_in_every_way(host):
    result = run_unharmed(host, [NODE, write(host, "pool.js", f"""{WORKER}
        const ready = "require('worker_threads').parentPort.postMessage(0);";
        const ways = ['', 'process.exit(3)', 'throw new Error()', ready + 'for (;;) [{{}}];',
                      ready + 'setInterval(() => {{}}, 9)', 'for (let list = null;;) list = {{list}};'];
        (async () => {{
            for (const way of ways) {{
                const worker = new Worker(way, {{eval: true, resourceLimits: {{maxOldGenerationSizeMb: 12}}}});
                worker.on('error', error => console.log(error.code)).on('message', () => worker.terminate());
                console.log(await new Promise(resolve => worker.on('exit', resolve)));
            }}
            new Worker('', {{eval: true}}).terminate();
        }})();""")])
    assert result.returncode == 0 and "ERR_WORKER_OUT_OF_MEMORY" in result.stdout
    assert states(host).items() >= {(f"pool.js/worker-{number}", "exited") for number in range(1, 7)}
    assert [vm["name"] for vm in host.show("vms") if vm["finding"] == "out-of-memory"] == ["pool.js/worker-6"]


@pytest.mark.parametrize("name, program, status", [
    ("idle.js", "console.log(Object.keys(require.cache).length, process.getActiveResourcesInfo(), +setTimeout(() => {}))", 0),
    ("exit.js", "process.exit(7)", 7), ("throw.js", "throw new Error()", 1),
    ("module.mjs", "import fs from 'fs'; console.log(await fs.promises.readFile('module.mjs', 'utf8'))", 0)])
def test_exit_states(host, name, program, status):
    assert run_unharmed(host, [NODE, write(host, name, program)]).returncode == status
    assert states(host) == {name: "exited"}


def test_an_idle_vm_replaces_its_object_and_a_killed_one_died(host):
    node = host.start_waiting([*RUN, NODE, "-e", WAIT])
    host.objects()[0].unlink()
    wait_for(host.objects)
    node.kill_and_wait()
    assert states(host) == {"node": "died"}


def test_the_users_options_stay_and_each_process_is_watched_once(host):
    write(host, "mine.js", "console.log('mine')")
    program = "require('child_process').execSync('NODE_OPTIONS=\"$NODE_OPTIONS $NODE_OPTIONS\" \"$0\" -e 0'.replace('$0', process.execPath))"
    result = run_unharmed(host, [NODE, "-e", program], run=[*RUN, VMCTOP, "run", "--name", "my app", "--"],
                          env={"NODE_OPTIONS": "--require ./mine.js"})
    assert result.stdout == "mine\n" and [vm["name"] for vm in host.show("vms")] == ["my app"] * 2


def test_a_preload_that_is_put_in_front_later(host):
    """Yarn's takes over require(), and Next.js joins all the preloads that it finds into one path."""
    write(host, "pnp.cjs", """const modules = require('module'), resolve = modules._resolveFilename;
        modules._resolveFilename = name => name.endsWith('next.js') ? resolve.call(modules, name) : process.exit(9);""")
    write(host, "next.js", "console.log(process.env.NODE_OPTIONS)")
    run_unharmed(host, [NODE, write(host, "yarn.js", """
        const env = {...process.env, NODE_OPTIONS: `--require ./pnp.cjs ${process.env.NODE_OPTIONS || ''}`};
        require('child_process').execFileSync(process.execPath, ['next.js'], {env, stdio: 'inherit'});""")])
    assert states(host) == {"yarn.js": "exited", "next.js": "exited"}


def test_long_options(host):
    assert run_unharmed(host, [NODE, "-p", "process.env.NODE_OPTIONS"], env={"NODE_OPTIONS": "--no-warnings " * 500}).stdout
    assert len(host.objects()) == 1


WORKERS = f"""{WORKER} const {{SHARE_ENV}} = require('worker_threads');
    class Mine extends Worker {{}}
    const program = 'require("worker_threads").parentPort.postMessage([process.env.NODE_OPTIONS, process.execArgv])';
    (async () => {{
        for (const options of [{{}}, {{env: {{}}}}, {{env: process.env}}, {{execArgv: []}}, {{env: SHARE_ENV}},
                               {{env: SHARE_ENV, execArgv: ['--no-warnings']}}, {{env: {{NODE_OPTIONS: '--no-warnings'}}}}]) {{
            const worker = new Mine(program, Object.freeze({{eval: true, ...options}}));
            worker.on('message', console.log);
            await new Promise(resolve => worker.on('exit', resolve));
            console.log(worker instanceof Mine, Worker.prototype.constructor === Worker, process.env.NODE_OPTIONS);
        }}
    }})();"""


def test_workers_with_their_own_options(host):
    assert run_unharmed(host, [NODE, write(host, "app.js", WORKERS)]).returncode == 0
    assert len(states(host)) == 8


@pytest.mark.parametrize("is_removed", [False, True], ids=["installed", "removed"])
def test_workers_beside_an_option_for_the_whole_process(host, is_removed):
    agents, run = moved_tree(host, "tree")
    removal = f"if (process.env.VMC_RUN) require('fs').rmSync('{agents}', {{recursive: true}});" * is_removed
    script = write(host, "app.js", f"""{removal} {WORKER}
        for (const options of [{{}}, {{execArgv: []}}])
            new Worker('console.log(process.env.NODE_OPTIONS)', {{eval: true, ...options}});""")
    result = run_unharmed(host, [NODE, script], run=run, env={"NODE_OPTIONS": "--use-openssl-ca"})
    assert result.stdout == "--use-openssl-ca\n" * 2 and len(states(host)) == (1 if is_removed else 3)


def test_workers_start_after_vmctop_is_removed(host):
    agents, run = moved_tree(host, "tree")
    removal = f"if (process.env.VMC_RUN) require('fs').rmSync('{agents}', {{recursive: true}});"
    assert run_unharmed(host, [NODE, write(host, "app.js", removal + WORKERS)], run=run).returncode == 0
    assert states(host) == {"app.js": "exited"}


def test_a_moved_tree_and_one_without_a_usable_agent(host):
    write(host, "package.json", '{"type": "module"}')
    agents, run = moved_tree(host, "a b's \"c\" d")
    assert run_unharmed(host, [NODE, "-p", "1"], run=run).stdout == "1\n" and len(host.objects()) == 1
    (agents / "node-agent.node").write_text("for another machine")
    cause = "the agent cannot serve Node.js " + host.output([NODE, "-p", "process.versions.node"]).strip()
    (host.folder / write(host, "tool.cjs", f"#!/usr/bin/env {NODE}")).chmod(0o755)
    for command in ([NODE, "-e", "0"], ["./tool.cjs"]):
        assert [cause in line for line in host.run([*run, *command]).stderr.splitlines()] == [True]
    node = host.start_waiting([*run, "sh", "-c", 'exec "$@"', "-", NODE, "-e", WAIT], stderr=-1)
    assert cause in host.vmctop("doctor", str(node.pid))
    assert node.communicate(b"\n")[1] == b"" and len(host.objects()) == 1


def tree_that_knows_no_release(host):
    agents, run = moved_tree(host, "tree")
    source, count = re.subn(r"TESTED_ABIS = .*", "TESTED_ABIS = [];", (agents / "node-agent.cjs").read_text())
    assert count == 1
    (agents / "node-agent.cjs").write_text(source)
    return agents, run


def test_an_unknown_release_is_verified_and_watched(host):
    _, run = tree_that_knows_no_release(host)
    script = write(host, "app.js", f"{WORKER} gc(); gc(); new Worker('gc()', {{eval: true}})")
    assert run_unharmed(host, [NODE, "--expose-gc", script], run=run).returncode == 0
    assert {vm["name"]: vm["full_cycles"] for vm in host.show("vms")} == {"app.js": 2, "app.js/worker-1": 1}


@pytest.mark.parametrize("known, changed, cause", [
    ("const char *name;", "size_t added; const char *name;", "other heap spaces"),
    ("size_t size, used;", "size_t used, size;", "other heap spaces"),
    ("used, limit;", "used, added, limit;", "other heap statistics"),
    ("V8_GC_MARK_COMPACT = 1 << 2", "V8_GC_MARK_COMPACT = 1 << 1", "other GC types"),
    ("18NumberOfHeapSpacesEv", "18NumberOfHeapSpacesEi", "undefined symbol")])
def test_an_unknown_release_with_another_v8_is_left_alone(host, known, changed, cause):
    """No such release exists, so the agent is built for one."""
    agents, run = tree_that_knows_no_release(host)
    header = shutil.copytree(ROOT / "libstats/agents/node", host.folder / "source") / "v8_abi.h"
    assert known in header.read_text()
    header.write_text(header.read_text().replace(known, changed))
    language = host.output([*MAKE, "--eval", "language:;@echo $(LANGUAGE)", "language"]).split()
    host.output(["cc", *language, "-shared", "-fPIC", "-Wl,-z,now", *header.parent.glob("*.c"),
                 *BUILD.glob("obj/libstats/agents/runtime/*.o"), *BUILD.glob("obj/vmcnode/libstats/publish/*.o"),
                 BUILD / "obj/libcommon.a", "-o", agents / "node-agent.node"], cwd=ROOT)
    result = host.run([*run, NODE, "--expose-gc", "-p", "gc(), 1"])
    assert (result.returncode, result.stdout) == (0, "1\n") and not host.objects()
    assert re.fullmatch(f"vmctop: running unwatched: the agent cannot serve Node.js .*{cause}.*\n", result.stderr)


def permission_flag(host):
    return "--permission" if host.run([NODE, "--permission", "-e", "0"]).returncode == 0 else "--experimental-permission"


def test_restricted_programs_run_unwatched(host):
    flag = permission_flag(host)
    for flags in (["--no-addons"], [flag], ["--title", "x", flag.replace("l-p", "l_p")]):
        run_unharmed(host, [NODE, *flags, "-p", "1"])
        run_unharmed(host, below_scripts(host, [NODE, *flags, "-p", "1"]), run=[*RUN, *RUN])
    run_unharmed(host, below_scripts(host, ["env", f'NODE_OPTIONS=--no-warnings "{flag}"', NODE, "-p", "1"]))
    assert not host.objects()
    node = host.start_waiting([*RUN, NODE, "--no-addons", "-e", WAIT])
    assert "--no-addons allows no agent" in host.vmctop("doctor", str(node.pid))


def test_a_coverage_report_has_only_the_programs_files(host):
    test = write(host, "a.test.js", "require('node:test')('a', () => require('./shop.js'))")
    write(host, "shop.js", "exports.price = 1;")
    report = host.output([*RUN, NODE, "--test", "--experimental-test-coverage", "--test-reporter=tap", test])
    assert re.search(r"shop\.js +\|", report) and "node-agent" not in report and not host.objects()


def test_a_restricted_child_and_a_script_with_such_an_option_of_its_own(host):
    flag = permission_flag(host)
    run_unharmed(host, [NODE, write(host, "app.js", f"""
        require('child_process').spawnSync(process.execPath, ['{flag}', '-p', '1'], {{stdio: 'inherit'}});"""), flag])
    assert states(host) == {"app.js": "exited"}


def test_options_in_an_env_file_take_effect(host):
    write(host, "mine.js", "console.log('mine')")
    for text in ("NODE_OPTIONS=--require ./mine.js", "PORT=1"):
        result = run_unharmed(host, [NODE, "--env-file", write(host, "settings", text), "-e", "0"])
    assert len(host.objects()) == (result.returncode == 0)


def test_an_exec_is_an_exit(host):
    if host.output([NODE, "-p", "typeof process.execve"]) != "function\n":
        pytest.skip("this Node.js has no process.execve")
    host.output([*RUN, NODE, "-e", "process.execve('/bin/true', ['true'], {})"])
    assert states(host) == {"node": "exited"}


def test_a_failed_exec_is_no_exit(host):
    program = f"try {{ process.execve('/no/such', ['x'], {{}}); }} catch (error) {{ setImmediate(() => {{ {WAIT} }}); }}"
    if host.run(["sh", "-c", 'ulimit -c 0; exec "$@"', "-", NODE, "-e", program]).stdout != "waiting\n":
        pytest.skip("this Node.js aborts if process.execve fails")
    node = host.start_waiting([*RUN, NODE, "-e", program])
    assert states(host) == {"node": "running"}
    node.kill_and_wait()
    assert states(host) == {"node": "died"}


def test_loading_it_without_run(host):
    options = {"NODE_OPTIONS": f"--require {BUILD}/lib/vmc/node-agent.cjs"}
    assert host.output([NODE, "--expose-gc", write(host, "app.js", "gc(); gc(); console.log(1)")], env=options) == "1\n"
    vm = host.only_vm()
    assert (vm["name"], vm["full_cycles"], vm["state"]) == ("app.js", 2, "exited")


def test_run_adds_no_agent_to_that_of_another_install(host):
    options = {"NODE_OPTIONS": f"--require {moved_tree(host, 'other')[0]}/node-agent.cjs"}
    host.output([*RUN, NODE, "-e", "0"], env=options)
    assert host.only_vm()["state"] == "exited"


def test_commands_for_jvms_only_say_so(host):
    pid = str(host.start_waiting([*RUN, NODE, "-e", WAIT]).pid)
    for command in (["attach"], ["heap", "classes"], ["profile", "cpu"]):
        result = host.run([VMCTOP, *command, pid])
        assert result.returncode == 1 and "the process is Node.js, and this works only on HotSpot JVMs" in result.stderr


def test_install_takes_the_agent_that_was_built_with_another_path(host):
    host.output([*MAKE, "install", "NODE_INCLUDE=", f"PREFIX={host.folder}/prefix"])
    host.output(["prefix/bin/vmctop", "run", "--", NODE, "-e", "0"])
    assert states(host) == {"node": "exited"}
