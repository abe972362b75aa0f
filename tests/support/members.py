"""JVMs that use a shared pool through vmc-pool.jar."""
from harness import AGENT, BUILD, JDK

POOL_JAR = BUILD / "share/java/vmc-pool.jar"
MODEL_JAR = BUILD / "members/model.jar"


def fields(row, keys):
    return [row[key] for key in keys.split()]


def member_command(*program, collector="Serial", flags=(), jdk=JDK, agent=AGENT, has_model=False, jar=POOL_JAR):
    class_path = [BUILD / "members", jar] + [MODEL_JAR] * has_model
    return [jdk / "bin/java", *([f"-agentpath:{agent}"] if agent else []), f"-XX:+Use{collector}GC", "-Xmx128m",
            *flags, "-cp", ":".join(map(str, class_path)), *program]


class Member:
    """Call it with a line for tests/programs/members/Member.java, and it returns the answer."""

    def __init__(self, host, name, opens="prices", prefix=(), env=(), **options):
        self.process = host.start([*prefix, *member_command("Member", **options)], env={"VMC_NAME": name, **dict(env)})
        if opens:
            assert self(f"open {opens}") == "ok"

    def send(self, line):
        self.process.stdin.write(f"{line}\n".encode())

    def answer(self):
        return self.process.read_line().rstrip("\n")

    def __call__(self, line):
        self.send(line)
        return self.answer()

    def does(self, *lines):
        for line in lines:
            assert "Exception" not in (answer := self(line)) and answer, f"{line}: {answer}"


def check_that_views_outlive_their_names(host, **options):
    """The whole life of a version, on one kind of JVM."""
    host.vmctop("pool", "create", "prices", "--size", "4M")
    member = Member(host, "reader", **options)
    member.does("bytes blob 100000 7", "table list 500 old", "slice blob", "map-table list", "delete blob",
                "table list 500 new", "collect", "bytes other 3000000 9", "delete other", "collect")
    assert [member("look 0"), member("look 1")] == ["100000 x 7", "500 x old"]
    member.does("drop", "delete list", "collect")
    assert host.show("pools")[0]["used_bytes"] == 0
    forced = [row for row in host.show("cycles") if row["cause"] == "requested by shared GC"]
    assert forced and {row["pool"] for row in forced} == {"prices"} and forced[0]["shared_id"] == 1
