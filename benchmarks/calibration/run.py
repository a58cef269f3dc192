"""Run the seeded simulation study of intervals and tests, and print its table.

python benchmarks/calibration/run.py [--replicates N] [--seed N] [--only WORDS] [MODULE ...]
"""

import argparse
import importlib
import math

MODULES = ("intervals", "fit_tests", "table_tests", "subject_tests")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("modules", nargs="*", default=MODULES)
    parser.add_argument("--replicates", type=int, default=1000, help="costly scenarios use a share of them")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--only", default="", help="words in a scenario's name, or in that of its one procedure")
    options = parser.parse_args()
    print("| Procedure | Scenario | Measure | Rate | Simulation error | Data sets |\n|---|---|---|---|---|---|")
    for name in options.modules:
        for row in importlib.import_module(name).rows(options.replicates, options.seed, options.only):
            error = math.sqrt(0.05 * 0.95 / row["replicates"])
            cells = row["procedure"], row["scenario"], row["kind"], f"{row['rate']:.1%}", f"{error:.1%}"
            print(f"| {' | '.join(cells)} | {row['replicates']:,} |", flush=True)


if __name__ == "__main__":
    main()
