"""The share of a Tomcat's CPU time in which a profiler is at work, by perf's stack samples.

It misses what the profiler makes slower elsewhere, as in caches and collections. But it is a ratio
within one process, so the machine's drift hardly moves it.
"""
import re

from tomcat import cpu_seconds, load_together

# Our library, HotSpot's way to it, and the kernel's timers and signals.
PROFILER = re.compile(r"libvmcprofile|ThreadHeapSampler|post_sampled_object_alloc|AsyncGetCallTrace|"
                      r"posix_cpu_timer|do_signal|rt_sigreturn")


def profilers_share_pct(host, tomcat, seconds, vmctop=None):
    """With vmctop's own CPU time. None where perf may not run."""
    perf = host.start(["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "1999", "-g", "-p", str(tomcat.pid),
                       "-o", "perf.data", "--", "sleep", str(seconds)])
    vmctop_s = -cpu_seconds(vmctop.pid) if vmctop else 0
    [load] = load_together([tomcat], seconds)
    vmctop_s += cpu_seconds(vmctop.pid) if vmctop else 0
    if perf.wait() != 0:
        return None
    stacks = host.output(["perf", "script", "-i", "perf.data", "-F", "ip,sym,dso", "--no-inline"]).split("\n\n")
    return 100 * (sum(bool(PROFILER.search(stack)) for stack in stacks) / len(stacks) + vmctop_s / load.cpu_s)
