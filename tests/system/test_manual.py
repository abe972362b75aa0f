"""The man pages and the field reference are complete and up to date."""
import re

import pytest

from harness import BUILD, ROOT, VMCTOP
from install_checks import LIBRARIES, commands, declared_functions, options

PAGES = ["man1/vmctop.1", "man5/vmctop.ini.5", "man3/vmcstats.3", "man3/vmcpool.3"]
# Recordings, alarm rules and Prometheus queries name these.
FINDINGS = """out-of-memory oom-killed crashed killed heap-leak heap-growth heap-too-small young-too-small humongous
evacuation-failure soft-references finalizer-backlog memory-limit metaspace-growth direct-growth native-growth
malloc-retention thread-growth rss-growth code-cache-full swapping long-pause gc-overhead explicit-gc allocation-stalls
slow-safepoint vm-operations cpu-starved stopped holds-old-versions""".split()


def read_page(host, page):
    return re.sub(".\b", "", host.output(["mandoc", "-Tascii", "-Owidth=200", BUILD / "share/man" / page]))


@pytest.mark.parametrize("page", PAGES)
def test_a_page_is_clean(host, page):
    assert host.output(["mandoc", "-Tlint", BUILD / "share/man" / page]) == ""


def test_every_command_has_its_options(host):
    parts = dict(re.findall(r"^   vmctop (\w*) ?\[OPTIONS](.*?)(?=^ {0,3}\S)", read_page(host, "man1/vmctop.1"),
                            re.MULTILINE | re.DOTALL))
    assert list(parts) == commands(host) and "profile" in parts
    for command, text in parts.items():
        listed = re.findall(r"^ {7}(--[\w-]+)", text, re.MULTILINE)
        assert {*listed, "--help", "--version"} == set(options(host, command)), command


def test_help_fits_a_terminal_and_is_about_its_command(host):
    helps = {command: host.vmctop(*command.split(), "--help") for command in commands(host)}
    assert [line for text in helps.values() for line in text.splitlines()[1:] if len(line) > 80] == []
    assert "--by holder" in helps["heap"] and "service" not in helps["heap"] and "holder" not in helps["plan"]


def anchors(page):
    text = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.+)", text, re.MULTILINE)}


def test_every_link_leads_somewhere_and_the_readme_leads_to_every_page():
    pages = sorted(ROOT.glob("docs/*.md"))
    broken, indexed = [], set()
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *pages]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {path}#{anchor}")
            if page.name == "README.md":
                indexed.add(target)
    assert broken == [] and {page.resolve() for page in pages} <= indexed


@pytest.mark.parametrize("section", ["defaults", "alarm NAME"])
def test_every_configuration_key_is_documented(host, section):
    host.write_config(f"[{section}]\nnonsense = 1\n")
    keys = re.search(r"The choices are ([\w, ]+)", host.run([VMCTOP, "show", "vms"]).stderr)[1].split(", ")
    text = (BUILD / "share/man/man5/vmctop.ini.5").read_text().split(f".SS [{section}]")[1].split("\n.S")[0]
    assert sorted(re.findall(r"^\.TP\n\.B (\w+)$", text, re.MULTILINE)) == sorted(keys), \
        "bring docs/man/vmctop.ini.5.in up to date"


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_function_is_documented(host, library):
    name, description = read_page(host, f"man3/{library}.3").split("\nDESCRIPTION\n")
    declared = declared_functions(LIBRARIES[library])
    assert declared and declared <= set(re.findall(r"vmc_\w+", name))
    assert declared <= set(re.findall(r"^ {7}\w[\w ]* \*?(vmc_\w+)\(", description, re.MULTILINE))


def test_the_field_reference_is_fresh(host):
    page = host.output([ROOT / "config/packaging/fields.sh", VMCTOP])
    rows = [f"| `{row['key']}` | {row['unit']} | {row['description']} |" for row in host.show("fields")]
    assert re.findall(r"^\| `.*", re.sub(r"\\([|*<])", r"\1", page), re.MULTILINE) == rows
    assert (ROOT / "docs/fields.md").read_text() == page, "docs/fields.md is stale: run `make docs`, and commit it"


def test_the_page_of_findings_is_fresh_and_has_every_id(host):
    page = host.output([ROOT / "config/packaging/findings.sh", VMCTOP])
    assert (ROOT / "docs/findings.md").read_text() == page, "docs/findings.md is stale: run `make docs`, and commit it"
    ids = re.findall(r"^### (.+)\n\n\S.+\.\n\nThe check: \S", page, re.MULTILINE)
    assert sorted(ids) == sorted(FINDINGS)
