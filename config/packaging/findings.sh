#!/bin/sh
# usage: findings.sh VMCTOP
# Prints docs/findings.md.
set -eu

rules=$("$1" explain --rules)

cat <<'END'
# Findings

A finding names one trouble of one VM. It has an id, a severity, the time since which it holds, a summary, evidence in
figures, and one thing to do. A VM can have several. `make docs` writes this page from the table of rules.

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

Severity follows the consequence: the time that is lost, or the time until a limit is reached. It is `info`, `warning` or
`critical`.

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

## The rules

END
printf '%s\n' "$rules"
