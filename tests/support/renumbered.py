"""A JDK whose libjvm.so reports another feature release, so that the agent takes it for one it has never seen."""
import re
import struct
import subprocess

from attach_targets import copy_jdk
from harness import major_version


def file_offset(library, symbol):
    def said(*command):
        return subprocess.run([*command, library], capture_output=True, text=True, check=True).stdout
    address = int(re.search(rf"^(\w+) \w {symbol}$", said("nm"), re.M)[1], 16)
    for segment in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", said("readelf", "-lW")):
        offset, start, size = (int(number, 16) for number in segment)
        if start <= address < start + size:
            return offset + address - start
    raise LookupError(f"{symbol} is not in the file")


def renumbered_copy(jdk, folder, release):
    """HotSpot derives JDK_Version from this variable. `java -version` still prints the real release."""
    copy = copy_jdk(jdk, folder)
    library = copy / "lib/server/libjvm.so"
    offset = file_offset(library, "_ZN19Abstract_VM_Version17_vm_major_versionE")
    with open(library, "r+b") as file:
        file.seek(offset)
        assert struct.unpack("i", file.read(4)) == (major_version(jdk),)
        file.seek(offset)
        file.write(struct.pack("i", release))
    return copy
