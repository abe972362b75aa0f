"""Every name that users' programs may rely on, a line each, as the built product has them."""
import re
import zipfile

from harness import BUILD, JDK, VMCTOP
from members import POOL_JAR

HEADERS = sorted((BUILD / "include/vmc").glob("*.h"))


def symbols(host):
    for library in ("libvmcstats.so.1", "libvmcpool.so.1", "libvmcagent.so"):
        for name in re.findall(r" T (\S+)", host.output(["nm", "-D", BUILD / "lib" / library])):
            yield f"symbol {library} {name}"


def c_api(host):
    """Declarations as the compiler reads them, and the numbers that it builds into a program."""
    code = re.sub(r"/\*.*?\*/", "", "".join(header.read_text() for header in HEADERS), flags=re.S)
    # An enum's last name may count the others, and so grows.
    numbers = [name for body in re.findall(r"enum \w* ?\{(.*?)\}", code, re.S) for name in re.findall(r"VMC_\w+", body)
               if not re.fullmatch(r"\w+_(FIGURES|GAUGES|OPERATIONS)", name)]
    numbers += [f"offsetof(struct {struct}, {member})" for struct, body in re.findall(r"struct (\w+) \{(.*?)\}", code, re.S)
                for member in re.findall(r"(\w+)(?:\[\w+\])?[;,]", body)]
    includes = "".join(f'#include "{header}"\n' for header in HEADERS)
    prints = "".join(f'printf("number {number} %lld\\n", (long long){number});' for number in numbers)
    (host.folder / "api.c").write_text(f"#include <stdio.h>\n{includes}int main(void) {{{prints}}}")
    host.output(["gcc", "-I", BUILD / "include", "-aux-info", "declared", "api.c", "-o", "api"])
    yield from host.output(["./api"]).splitlines()
    for declaration in re.findall(r"/vmc/.* \*/ extern (.*);", (host.folder / "declared").read_text()):
        yield f"function {declaration}"


def java_api(host):
    classes = [name.removesuffix(".class") for name in zipfile.ZipFile(POOL_JAR).namelist() if name.endswith(".class")]
    listing = host.output([JDK / "bin/javap", "-protected", "-cp", POOL_JAR, *classes])
    for name, members in re.findall(r"^public .*?(?:class|interface) (\S+).*\{\n((?:  .*\n)*)", listing, re.M):
        yield f"java {name}"
        yield from (f"java {name} {member.strip(' ;')}" for member in members.splitlines())


def fields(host):
    """With its place, since a program may take a CSV column by number."""
    counts = {}
    for row in host.show("fields"):
        counts[row["table"]] = counts.get(row["table"], 0) + 1
        yield f"field {row['table']} {counts[row['table']]} {row['key']}"


def options(host):
    commands = re.findall(r"^  (\w+) ", host.vmctop("--help").split("Commands")[1], re.M)
    for command in [[], *([command] for command in commands)]:
        for option in re.findall(r"^  (--[\w-]+)", host.vmctop(*command, "--help"), re.M):
            yield " ".join(["option vmctop", *command, option])


def metrics(host):
    """From the program's text, since no one scrape has them all."""
    host.output(["objcopy", "-O", "binary", "--only-section=.rodata", VMCTOP, "texts"])
    names = re.findall(rb"(?<=\0)(?:vmctop|jvm|process)_\w+(?=\0)", (host.folder / "texts").read_bytes())
    return [f"metric {name.decode()}" for name in sorted(set(names))]


def findings(host):
    return [f"finding {name}" for name in re.findall(r"^### (\S+)$", host.vmctop("explain", "--rules"), re.M)]


def surface(host):
    return [line for part in (symbols, c_api, java_api, fields, options, metrics, findings) for line in part(host)]
