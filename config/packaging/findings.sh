#!/bin/sh
# usage: findings.sh VMCTOP
# Prints docs/findings.md, which `make docs` writes.
set -eu

rules=$("$1" explain --rules)

cat <<'END'
<!-- `make docs` writes this page, with config/packaging/findings.sh. -->
# Findings

A finding names one trouble of one VM. It has an id, a severity, the time since which it holds, a summary, evidence in
figures, and one thing to do. A VM can have several, and the first is the one to act on.

```
vmctop explain                       # every VM, the worst first
vmctop explain 4242                  # one VM, by pid
vmctop explain gc.log                # from a GC log
vmctop explain --from /var/lib/vmctop --vm shop --until 03:00
vmctop show findings --format json   # the same as a table, for programs
```

Findings also appear in the [console](console.md), in [alarms](alarms.md), in [recordings](snapshots.md#findings) and in
[Prometheus](prometheus.md).

## Reading a verdict

A VM's findings are listed in the order of this page: how it ended, then causes before their symptoms. Those that are only
`info` go last. The first one gives the fields `finding`, `severity` and `why` of the table `vms`.

| With no finding, `why` says | When |
|---|---|
| `healthy` | every check that applies to the VM ran and passed |
| what is unknown, such as `no GC seen yet` | some checks lack their data. It names what hides the heap, or else the lack that blocks the most checks |
| how the VM ended | it is no longer running |

`vmctop explain` lists each check that could not run, and how to get its data. Without `--vm` or a pid, it only counts the
VMs that exited with no finding. It exits with 1 if no VM matches, and otherwise with 0; for a status that follows the
findings, use [`vmctop check`](alarms.md).

Every VM is judged at every refresh, unless there are 40 or more. Then one that has no warning, and whose state, GCs and
resident memory have not changed, keeps its verdict for a second for each 40 VMs, and at most for a minute.

## Severity

Severity follows the consequence. For something that grows, that is [the time until it reaches its limit](growth.md#severity).
Otherwise it is the share of the last minute that the VM lost to this cause: `info` under 5%, `warning` from 5%, and `critical`
from 50%. `gc-overhead` begins only at 10%, so a cause that explains it is a warning too, and is listed first.

These are warnings whatever they have cost so far: `heap-too-small`, a large `finalizer-backlog`, a code cache that was full,
`cpu-starved`, `long-pause` and `stopped`.

## When a finding begins and ends

A rule on heap pressure or lost time measures the last minute, or the last 5 minutes for events that come further apart. In a VM
younger than 30 s, a share of time is judged as a share of 30 s, so that a busy start alone is no finding. The summary and the
evidence give the true share.

Such a finding begins when its figure reaches the threshold, and ends when the figure falls below half of it. A heap's fill
must fall by 7 points. So `gc-overhead` begins at 10% and lasts while pauses take 5%. The rule reads the VM's past to decide
that, so a first look agrees with a console that has been open all day.

## What each kind of VM is checked for

| VM | Checks of heap pressure and lost time |
|---|---|
| a JVM with the agent | all. JDK 8 gives the agent no GC log, so what only that log tells is reported as not checked |
| a JVM with no agent | `heap-too-small`, `gc-overhead`, `slow-safepoint`, `vm-operations`, `swapping`, `stopped`, a long pause in progress, and `cpu-starved` by a quota. A reader that watches also finds `explicit-gc` and `humongous`, from the cause of the latest GC at each refresh |
| Node.js | `heap-too-small`, `explicit-gc`, `gc-overhead`, `long-pause`, `cpu-starved`, `swapping` and `stopped` |
| CPython | the same, except `heap-too-small`: its heap has no limit |

Without the agent, some other rules pass when the counters rule their trouble out: a JVM that seldom collects has no
storm of humongous objects. `vmctop explain` lists the rest as not checked. One look at such a JVM judges its whole
life; after 10 s of watching, it is judged by the time watched.

## The rules

`vmctop explain --rules` prints this list.

END
printf '%s\n' "$rules"
