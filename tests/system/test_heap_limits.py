"""vmctop heap on synthetic dumps that are too large, too deep or not regular files, under a memory limit."""
import csv
import gzip
import lzma
import os
import re

import pytest

from harness import VMCTOP
from hprof import HEAP, HEAP_END, INT, OBJECT, SEGMENT, STRING, Hprof, graph_seed, record
from seccomp import without_tmpfile

MIB = 1 << 20
LONGEST = 0xFFFFFFFF


def run(host, source, *limits, kind="classes", memory=256 * MIB):
    if isinstance(source, bytes):
        (host.folder / "dump").write_bytes(source)
        source = "dump"
    return host.run(["prlimit", f"--as={memory}", *limits, VMCTOP, "heap", kind, source, "--format", "csv"],
                    env={"TMPDIR": str(host.folder)})


def refusal(host, source, *limits, status=2, **options):
    result = run(host, source, *limits, **options)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    return result.stderr


def lineage(length, fields=()):
    dump = Hprof()
    return dump.file(*(dump.klass(8 * (i + 1), "C", parent=8 * i, fields=() if i else fields) for i in range(length)))


def start_of_zeros(size):
    """Returns a dump up to the elements of its last object, a byte array of that size."""
    dump = Hprof()
    heap = dump.klass(8, "C") + dump.byte_array(16, length=size)
    return bytes(dump.start) + record(SEGMENT, heap, len(heap) + size)


def test_claims_of_huge_counts_are_damage_and_take_no_memory(host):
    dump = Hprof()
    klass = dump.klass(8, "[LC;")
    for claim in (dump.array(16, 8, length=LONGEST), dump.byte_array(16, length=LONGEST),
                  dump.instance(16, 8, length=LONGEST), klass[:-2] + b"\xff\xff", klass[:-4] + b"\xff\xff"):
        assert "damaged at offset" in refusal(host, dump.file(klass, claim), memory=64 * MIB)
    assert "damaged at offset" in refusal(host, bytes(dump.start) + record(SEGMENT, length=LONGEST), memory=64 * MIB)


def test_superclasses(host):
    assert run(host, lineage(4097)).returncode == 0
    assert "limit of 4096 superclasses" in refusal(host, lineage(4098))
    dump = Hprof()
    assert "limit of 4096 superclasses" in refusal(host, dump.file(dump.klass(8, "A", 16), dump.klass(16, "B", 8)))


@pytest.mark.parametrize("things, limit", [("classes", 1 << 22), ("names", 1 << 25), ("roots", 1 << 26)])
def test_counts(host, things, limit):
    dump, batch = Hprof(4), 1 << 16
    many = {"classes": record(SEGMENT, dump.klass(8, "C") * batch), "names": record(STRING, dump.ids(9)) * batch,
            "roots": record(SEGMENT, dump.root(8) * batch)}[things]
    file = gzip.compress(dump.start) + gzip.compress(many) * (limit // batch + 1)
    assert f"limit of {limit} {things}" in refusal(host, file, memory=2048 * MIB)


def test_inherited_fields(host):
    assert "limit of 33554432 fields" in refusal(host, lineage(600, [("f", INT)] * 65535))


def test_a_long_name_is_truncated(host):
    dump = Hprof()
    result = run(host, dump.file(dump.klass(8, "x" * MIB), dump.instance(16, 8)))
    assert len(re.search("x{9,}", result.stdout)[0]) == 1023


def test_many_classes_that_share_a_long_name(host):
    dump, name = Hprof(4), "x" * MIB
    file = dump.file(*(dump.klass(1 + i, name) for i in range(129)))
    assert "limit of 134217728 bytes of class names" in refusal(host, file)


def test_objects_in_any_order_and_far_apart(host):
    dump = Hprof()
    ids = [(i * 7919 % 3001 + 2) * step for step in (8, 1 << 40) for i in range(3001)]
    klass = dump.klass(8, "C", fields=[("next", OBJECT)])
    links = [dump.instance(one, 8, dump.ids(after)) for one, after in zip(ids, [*ids[1:], ids[0] + 1])]
    rows = run(host, dump.file(klass, *links, dump.root(ids[0])), kind="chains").stdout
    assert ',6001,"stored in field next of C (once or more); a global root",' in rows
    for twice in (8, ids[5]):
        assert "used twice" in refusal(host, dump.file(klass, *links, dump.instance(twice, 8, dump.ids(0))))


def test_running_out_of_memory_is_an_error_at_every_stage(host):
    dump = Hprof(4)
    file = dump.file(dump.klass(8, "C"), *(dump.instance(16 * i, 8) for i in range(1, 150_000)))
    # The lowest limit under which the program starts and reads a tiny dump.
    least = next(size for size in range(8 * MIB, 256 * MIB, MIB)
                 if not run(host, graph_seed(4), memory=size).returncode)
    for kind in ("classes", "chains", "suspects"):
        for memory in range(least, 256 * MIB, 2 * MIB):
            result = run(host, file, kind=kind, memory=memory)
            if not result.returncode:
                break
            assert (result.returncode, result.stdout) == (1, "") and "`ulimit -v`" in result.stderr, result.stderr
        assert memory > least and ("No suspect" in result.stderr if kind == "suspects" else "149999" in result.stdout)


def test_chains_that_memory_cannot_hold_are_counted(host):
    """Each node of this binary tree has its own chain, and the names in it are long."""
    dump, nodes = Hprof(4), range(1, 8192)
    fields = [(letter * 1000, OBJECT) for letter in "lr"]
    classes = [dump.klass(1 + depth, f"{depth}{'x' * 1000}", fields=fields) for depth in range(13)]
    tree = [dump.instance(16 * i, i.bit_length(), dump.ids(32 * i, 32 * i + 16)) for i in nodes]
    result = run(host, dump.file(*classes, *tree, dump.root(16)), kind="chains", memory=32 * MIB)
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert sum(int(row["instances"]) for row in rows) == len(nodes) + len(classes), result.stderr
    assert rows[-1]["chain"].endswith("not listed for lack of memory")


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink("/dev/zero", path)])
def test_paths_that_are_not_regular_files(host, make):
    make(host.folder / "other")
    assert "not a regular file" in refusal(host, "other")


def android(version):
    dump = Hprof(4)
    name_of_heap = b"\xfe" + bytes(4) + dump.string("app")
    return dump.file(name_of_heap, dump.klass(8, "C")).replace(b"1.0.2", version)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("start, cause, fix", [
    (android(b"1.0.3"), "an Android heap dump", "hprof-conv"),
    (android(b"1.0.2"), "an Android heap dump", "hprof-conv"),
    (b"\0\x12portable heap dump\0\0\0\6", "an OpenJ9 portable heap dump", "Memory Analyzer"),
    (b"// Version: JRE 17 Linux amd64-64\n", "an OpenJ9 classic heap dump", "Memory Analyzer"),
    (b"0SECTION       TITLE subcomponent dump routine\n", "an OpenJ9 javacore", ".phd"),
    (b"JAVA PROFILE 1.0.1, created Mon Jan  1 00:00:00 2024\n", "the text report", "jcmd"),
    (b"\x7fELF\2\1\1" + bytes(9) + b"\4\0", "a core file", "jhsdb"),
    (lzma.compress(graph_seed(8)), "an xz file", "unpack it first")], ids=range(8))
def test_the_format_of_another_kind_of_file_is_named(host, pack, start, cause, fix):
    said = refusal(host, pack(start + bytes(64)))
    assert f"it is {cause}" in said and fix in said and "damaged" not in said


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("second", [graph_seed(8), record(SEGMENT) + record(HEAP_END), record(HEAP)], ids=range(3))
def test_several_heaps_in_one_file(host, pack, second):
    first = graph_seed(8)
    said = refusal(host, pack(first + second))
    assert "several heap dumps" in said and f"head -c {len(first)} " in said


def test_sparse_files(host):
    file = host.folder / "sparse"
    file.write_bytes(Hprof().start)
    os.truncate(file, 1 << 40)
    assert "limit of 1099511627776 bytes" in refusal(host, file)
    os.truncate(file, 1 << 36)
    assert "`ulimit -v`" in refusal(host, file, status=1)
    assert "offset 31: 0x00 is not an HPROF record tag" in refusal(host, file, memory=1 << 37)
    with file.open("wb") as out:
        out.write(start_of_zeros(1 << 31))
        out.seek(1 << 31, os.SEEK_CUR)
        out.write(record(HEAP_END))
    assert "byte[],1,2147483664," in run(host, file, memory=1 << 32).stdout


def test_gzip_is_unpacked_only_while_it_could_be_a_dump(host):
    gibibyte = gzip.compress(bytes(MIB)) * 1024
    assert "not an HPROF" in refusal(host, gibibyte, f"--fsize={2 * MIB}")
    assert "is not an HPROF record tag" in refusal(host, gzip.compress(graph_seed(8)) + gibibyte, f"--fsize={2 * MIB}")


def test_gzip_of_a_large_empty_array(host):
    file = gzip.compress(start_of_zeros(8 * MIB) + bytes(8 * MIB) + record(HEAP_END))
    assert f"byte[],1,{8 * MIB + 16}," in run(host, file).stdout
    assert "`ulimit -f`" in refusal(host, file, f"--fsize={2 * MIB}", status=1)


def test_gzip_on_a_small_disk(host):
    """Zeros take no disk space."""
    def unpack(filling):
        size = 32 * MIB
        (host.folder / "dump").write_bytes(gzip.compress(start_of_zeros(size) + filling * size + record(HEAP_END), 1))
        return host.run(["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=24m none "$TMPDIR" && exec "$@"', "sh",
                         VMCTOP, "heap", "classes", "dump"], env={"TMPDIR": str(host.folder / "small")})
    (host.folder / "small").mkdir()
    if host.run(["unshare", "-rm", "mount", "-t", "tmpfs", "none", "small"]).returncode:
        pytest.skip("needs a mount namespace")
    assert unpack(b"\0").returncode == 0
    result = unpack(b"x")
    assert result.returncode == 1 and re.search("No space left.*set TMPDIR", result.stderr)

def test_gzip_on_a_file_system_without_o_tmpfile(host):
    (host.folder / "dump").write_bytes(gzip.compress(graph_seed(8)))
    (host.folder / "tmp").mkdir()
    result = host.run([VMCTOP, "heap", "classes", "dump"], env={"TMPDIR": str(host.folder / "tmp")},
                      preexec_fn=without_tmpfile())
    assert "java.lang.Object[][]" in result.stdout, result.stderr
    assert not any((host.folder / "tmp").iterdir())
