"""Builds synthetic HPROF files. Run as a program, it writes the fuzzer's seeds into the given directory."""
import gzip
import struct
import sys
from pathlib import Path

OBJECT, BOOLEAN, BYTE, SHORT, INT, LONG = 2, 4, 8, 9, 10, 11
STRING, LOAD_CLASS, HEAP, SEGMENT, HEAP_END = 0x01, 0x02, 0x0C, 0x1C, 0x2C


def record(tag, body=b"", length=None):
    return struct.pack(">BII", tag, 0, len(body) if length is None else length) + body


class Hprof:
    """Names accumulate in `start`, the head of the file. The other methods return heap records."""

    def __init__(self, id_size=8):
        self.id_size = id_size
        self.start = bytearray(b"JAVA PROFILE 1.0.2\0" + struct.pack(">IQ", id_size, 0))
        self.strings = {}

    def ids(self, *ids):
        return b"".join(one.to_bytes(self.id_size, "big") for one in ids)

    def string(self, text):
        if text not in self.strings:
            self.strings[text] = self.ids(len(self.strings) + 1)
            self.start += record(STRING, self.strings[text] + text.encode(errors="surrogatepass"))
        return self.strings[text]

    def klass(self, address, name, parent=0, loader=0, fields=(), statics=()):
        """A field is a name and a type. A static is a name and the id that it holds."""
        named = bytes(4) + self.ids(address) + bytes(4) + self.string(name)
        self.start += record(LOAD_CLASS, named)
        return b"".join([
            b"\x20", self.ids(address), bytes(4), self.ids(parent, loader, 0, 0, 0, 0), bytes(6),
            struct.pack(">H", len(statics)),
            *(self.string(key) + bytes([OBJECT]) + self.ids(to) for key, to in statics),
            struct.pack(">H", len(fields)), *(self.string(key) + bytes([basic]) for key, basic in fields)])

    def _object(self, tag, address):
        return bytes([tag]) + self.ids(address) + bytes(4)

    def instance(self, address, klass, values=b"", length=None):
        return self._object(0x21, address) + self.ids(klass) + struct.pack(">I", length or len(values)) + values

    def array(self, address, klass, elements=(), length=None):
        return self._object(0x22, address) + struct.pack(">I", length or len(elements)) + self.ids(klass, *elements)

    def byte_array(self, address, values=b"", length=None):
        return self._object(0x23, address) + struct.pack(">IB", length or len(values), BYTE) + values

    def root(self, address, on_stack=False):
        return b"\x03" + self.ids(address) + bytes(8) if on_stack else b"\xff" + self.ids(address)

    def file(self, *records):
        return bytes(self.start) + record(SEGMENT, b"".join(records)) + record(HEAP_END)


def graph_seed(id_size):
    """A list, a ring, arrays, weak references, a loader and garbage."""
    dump = Hprof(id_size)
    base, node, array, reference, weak = range(0x100, 0x150, 0x10)
    nodes = range(0x1000, 0x1000 + 12 * 24, 24)
    links = [(1, 2), (2, 0), (3, 5), (4, 1), (2, 5), (5, 5), (7, 3), (6, 8), (8, 0), (10, 4), (9, 11), (11, 11)]
    return dump.file(
        dump.klass(base, "java/lang/Object"),
        dump.klass(node, "a/Node\ud83d\ude00+0x1", base, 0x2100, [("next", OBJECT), ("other", OBJECT), ("n", INT)],
                   [("head", nodes[0])]),
        dump.klass(array, "[[Ljava/lang/Object;", base),
        dump.klass(reference, "java/lang/ref/Reference", base, fields=[("referent", OBJECT)]),
        dump.klass(weak, "java/lang/ref/WeakReference", reference),
        *(dump.instance(at, node, dump.ids(nodes[a], nodes[b]) + bytes(4)) for at, (a, b) in zip(nodes, links)),
        dump.array(0x2000, array, [0x2080, 0, 0x2200, 0x9999, *nodes[:6]] * 4),
        dump.instance(0x2080, weak, dump.ids(nodes[6])), dump.instance(0x2100, base), dump.byte_array(0x2200, b"abc"),
        dump.root(node), dump.root(0x2000, on_stack=True))


def layout_seed(release):
    """The classes from which a JDK's release and its objects' sizes are inferred."""
    dump = Hprof()
    mixed = [("a", LONG), ("b", INT), ("c", INT), ("d", SHORT), ("e", BOOLEAN), ("f", OBJECT)]
    return dump.file(
        dump.klass(0x100, "sun/misc/Version" if release == 8 else "java/lang/VersionProps",
                   statics=[("VERSION_NUMBER", 0x1000)]),
        dump.klass(0x110, "java/lang/String", fields=[("value", OBJECT)]),
        dump.klass(0x120, "java/lang/Thread", fields=mixed), dump.klass(0x130, "Worker", 0x120, fields=mixed),
        dump.klass(0x140, "jdk/internal/vm/StackChunk", fields=[("size", INT)]),
        dump.klass(0x150, "java/lang/ClassLoader", fields=mixed), dump.klass(0x160, "java/lang/Class"),
        dump.klass(0x170, "[B"), dump.instance(0x1000, 0x110, dump.ids(0x1018)),
        dump.byte_array(0x1018, b"%d.0" % release), dump.instance(0x1030, 0x140, bytes([0, 0, 0, 2])),
        dump.instance(0x1070, 0x130, bytes(54)), dump.root(0x100))


def deep_seed():
    """A chain that is too long for a shape, and for a list of steps."""
    dump = Hprof(4)
    order = [bin(i).count("1") % 3 for i in range(110)]
    return dump.file(*(dump.klass(1 + i, name, fields=[("f", OBJECT)]) for i, name in enumerate("ABC")),
                     *(dump.instance(16 * i, 1 + klass, dump.ids(16 * i + 16)) for i, klass in enumerate(order, 1)),
                     dump.root(16))


def pile_seed():
    """A list of objects that a queue holds too, and two copies of a class, one of them kept by a thread."""
    dump = Hprof()
    items = range(0x1000, 0x1000 + 12 * 16, 16)
    return dump.file(
        dump.klass(0x100, "java/lang/ClassLoader"), dump.klass(0x110, "java/lang/Thread", fields=[("name", OBJECT)] * 2),
        dump.klass(0x120, "java/util/ArrayList", fields=[("all", OBJECT), ("capacity", INT)]),
        dump.klass(0x130, "[Ljava/lang/Object;"), dump.klass(0x140, "a/Queue", fields=[("all", OBJECT)]),
        dump.klass(0x150, "a/Item", loader=0x2000, statics=[("list", 0x2030), ("queue", 0x2040)]),
        dump.klass(0x160, "a/Item", loader=0x2010), *(dump.instance(at, 0x150) for at in items),
        dump.instance(0x2000, 0x100), dump.instance(0x2010, 0x100), dump.instance(0x2020, 0x110, dump.ids(0x2010, 0x5000)),
        dump.instance(0x2030, 0x120, dump.ids(0x3000) + bytes([0, 0, 0, 12])), dump.instance(0x2040, 0x140, dump.ids(0x4000)),
        dump.array(0x3000, 0x130, items), dump.array(0x4000, 0x130, items), dump.byte_array(0x5000, b"main"),
        dump.root(0x150), dump.root(0x2020))


def write_seeds(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, seed in {"graph-4": graph_seed(4), "graph-8": graph_seed(8), "deep": deep_seed(), "pile": pile_seed(),
                       "packed": gzip.compress(graph_seed(8), mtime=0),
                       **{f"jdk-{release}": layout_seed(release) for release in (8, 17, 25)}}.items():
        (folder / name).write_bytes(seed)


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
