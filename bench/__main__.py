import argparse
from importlib import import_module

from bench import harness, report

SUITES = [
    "linear",
    "kernel",
    "scale",
    "cores",
    "files",
    "tuning",
    "shapes",
    "audio",
    "selection",
    "speech",
    "sweep",
]
ON_REQUEST = ["gpu"]

parser = argparse.ArgumentParser("python -m bench", description=harness.__doc__)
parser.add_argument(
    "suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES + ON_REQUEST)}"
)
choice = parser.add_mutually_exclusive_group()
choice.add_argument("-k", default="", metavar="TEXT", help="only cases whose name holds TEXT")
choice.add_argument("--save", action="store_true", help="rewrite the tables and chart in docs/")

if __name__ == "__main__":
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES + ON_REQUEST):
        parser.error(f"no such suite: {', '.join(unknown)}")
    for name in options.suites or SUITES:
        suite = import_module(f"bench.{name}")
        title, cases = (suite.__doc__ or name).splitlines()[0].rstrip("."), []
        print(f"\n{title}: {harness.machine()}\n\n{report.HEADER}")
        for case in suite.cases():
            if options.k in case.name:
                cases.append(harness.measure(case))
                print(report.rows(cases[-1]), flush=True)
        if options.save and cases:
            report.save(name, {"title": title, "machine": harness.machine(), "cases": cases})
            report.publish(SUITES + ON_REQUEST)
