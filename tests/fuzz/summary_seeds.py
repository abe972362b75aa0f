"""Writes summaries of today's format into a folder, without their headers. Usage: summary_seeds.py FOLDER"""
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import VMCTOP
from week import SUMMARY_HEADER_BYTES, write_week

seeds = Path(sys.argv[1])
seeds.mkdir(parents=True)
for name, options in {"today": {}, "old": {"is_old": True}, "cycles": {"tables": ("cycles",)}}.items():
    with tempfile.TemporaryDirectory() as folder:
        write_week(Path(folder), services=2, hours=9, **options)
        subprocess.run([VMCTOP, "show", "vms", "--from", folder], check=True, stdout=subprocess.DEVNULL)
        summaries = sorted(Path(folder).glob(".summary-*"))
        # The second has a restart.
        for hour in (0, 4):
            (seeds / f"{name}-{hour}").write_bytes(summaries[hour].read_bytes()[SUMMARY_HEADER_BYTES:])
