from argparse import ArgumentParser

from benchmarks import (
    accuracy,
    agreeing,
    answering,
    behaviours,
    composing,
    coverage,
    diagnosing,
    fixing,
    growth,
    publishing,
    reading,
    rehearsing,
    replaying,
    script_examples,
    script_speed,
    scripts,
    serving,
    sweeping,
)

PARTS = {
    "coverage": coverage.measure,
    "accuracy": accuracy.measure,
    "answering": answering.measure,
    "behaviours": behaviours.measure,
    "composing": composing.measure,
    "fixing": fixing.measure,
    "diagnosing": diagnosing.measure,
    "growth": growth.measure,
    "publishing": publishing.measure,
    "reading": reading.measure,
    "scripts": scripts.measure,
    "script-examples": script_examples.measure,
    "script-speed": script_speed.measure,
    "rehearsing": rehearsing.measure,
    "replaying": replaying.measure,
    "agreeing": agreeing.measure,
    "serving": serving.measure,
    "sweeping": sweeping.measure,
}

parser = ArgumentParser(prog="nox -s bench --")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all)")
parts = parser.parse_args().parts or list(PARTS)
if unknown := [part for part in parts if part not in PARTS]:
    parser.error(f"unknown part {unknown[0]!r}. Choose from: {', '.join(PARTS)}.")
for part in parts:
    for line in PARTS[part]():
        print(f"{part}: {line}", flush=True)
