"""python -m benchmarks [NAME,NAME,...]"""

import sys
from importlib import import_module

QUICK = ("search", "reading", "command")
LONG = (
    "quality",
    "sampler",
    "scale",
    "features",
    "limits",
    "digits",
    "coverage",
    "verdicts",
    "defaults",
    "nights",
    "guards",
    "after",
    "after_times",
)

if __name__ == "__main__":
    names = sys.argv[1].split(",") if len(sys.argv) > 1 else QUICK
    if unknown := set(names) - {*QUICK, *LONG}:
        sys.exit(f"Unknown benchmark {unknown.pop()}; choose from {', '.join(QUICK + LONG)}.")
    for name in names:
        print(f"\n## {name}", flush=True)
        import_module(f"benchmarks.{name}").main(*sys.argv[2:])
