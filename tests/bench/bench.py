"""Measures each speed target beside a baseline from the same run. docs/benchmarks.md has the method."""
import importlib
import sys
import tempfile
from pathlib import Path

from harness import Host


def main(names):
    benches = {bench.__name__: bench for path in sorted(Path(__file__).parent.glob("*_costs.py"))
               for bench in importlib.import_module(path.stem).BENCHES}
    if unknown := set(names) - set(benches):
        sys.exit(f"No benchmark {', '.join(unknown)}: choose from {', '.join(benches)}")
    print("| Work | Median (middle half), or mean ± 95% margin | Beside | Target |\n|---|---|---|---|")
    for name in names or benches:
        with tempfile.TemporaryDirectory() as folder:
            host = Host(Path(folder))
            try:
                benches[name](host)
            finally:
                host.close()


if __name__ == "__main__":
    main(sys.argv[1:])
