"""Writes the seeds of vmstructs.c: a made-up libjvm with one flag, for each kind of hash table. A real one is too large."""
import struct
import sys
from pathlib import Path

LIBJVM_ADDRESS = 0x10000
HEADERS_BYTES = 64 + 56
DT_HASH, DT_STRTAB, DT_SYMTAB, DT_GNU_HASH, PT_DYNAMIC = 4, 5, 6, 0x6FFFFEF5, 2


def libjvm(hash_tag):
    image = bytearray(HEADERS_BYTES)

    def put(data):
        image.extend(data)
        return LIBJVM_ADDRESS + len(image) - len(data)

    def words(*values):
        return put(struct.pack(f"{len(values)}Q", *values))

    def text(name):
        return put(name.encode() + b"\0")

    flag_type = text("JVMFlag")
    flags = words(words(1), text("UsePerfData"))
    fields = words(flag_type, text("_addr"), 0, 0, flag_type, text("_name"), 8, 0, flag_type, text("flags"), 0, words(flags),
                   flag_type, text("numFlags"), 0, words(1), 0, 0, 0, 0)
    exported = {"Structs": fields, "StructEntryArrayStride": 32, "StructEntryTypeNameOffset": 0,
                "StructEntryFieldNameOffset": 8, "StructEntryOffsetOffset": 16, "StructEntryAddressOffset": 24,
                "Types": words(flag_type, 16, 0, 0), "TypeEntryArrayStride": 16, "TypeEntryTypeNameOffset": 0,
                "TypeEntrySizeOffset": 8}
    symbols = put(bytes(24) + b"".join(
        struct.pack("IIQQ", text(f"gHotSpotVM{name}") - LIBJVM_ADDRESS, 0, words(value) - LIBJVM_ADDRESS, 8)
        for name, value in exported.items()))
    # Either table has one bucket with all the symbols.
    table = [1, len(exported) + 1] if hash_tag == DT_HASH else [1, 1, 0, 0, 1, *[0] * (len(exported) - 1), 1]
    dynamic = words(DT_SYMTAB, symbols, DT_STRTAB, LIBJVM_ADDRESS, hash_tag, put(struct.pack(f"{len(table)}I", *table)), 0, 0)
    image[:HEADERS_BYTES] = (struct.pack("32sQ16xH6x", b"\x7fELF\2", 64, 1) +
                             struct.pack("IIQQ32x", PT_DYNAMIC, 0, 0, dynamic - LIBJVM_ADDRESS))
    return image


folder = Path(sys.argv[1])
folder.mkdir(parents=True)
(folder / "hash").write_bytes(libjvm(DT_HASH))
(folder / "gnu-hash").write_bytes(libjvm(DT_GNU_HASH))
