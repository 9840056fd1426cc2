"""Time every public operation beside its peers and its matrix products, with its peak memory.

Our times include validation, arranging and centring. The peers get a centred tensor for free.
"""

import argparse
import re
import warnings
from functools import partial

import numpy as np
import pandas as pd
from cases import FAMILIES
from common import seconds, traced
from workloads import SIZES, Workload

DTYPES = ["float64", "float32", "uint8"]
LONG = 15  # seconds, past which the call that traces memory also gives the time, if it has no peer


def product_seconds(shapes, dtype):
    """The time of products of these (m, k, n), scaled up from at most 2,000 rows and columns."""
    total = 0
    for m, k, n in set(shapes):
        a, b = np.ones((min(m, 2000), k), dtype), np.ones((min(n, 2000), k), dtype)
        product = partial(np.matmul, a, b.T, out=np.ones((len(a), len(b)), dtype))
        total += shapes.count((m, k, n)) * seconds(product, 0.4) * m / len(a) * n / len(b)
    return total


def measure(case, dtype, with_peers, known):
    result, taken, peak = traced(getattr(case.call, "function", case.call))
    if taken < LONG or (with_peers and case.peers):  # tracing would bias the ratio
        taken = seconds(case.call)
    row = {"seconds": taken, "MB": peak / 1e6}
    if case.name.endswith(".predict"):
        row["same"] = np.mean(result == known.setdefault(case.name, result))
    if with_peers:
        for name, prepare in case.peers.items():
            if prepare not in known:
                known[prepare] = seconds(prepare())
            row[f"{name} / ours"] = known[prepare] / row["seconds"]
    if case.products:
        key = str(case.products), dtype
        if key not in known:
            known[key] = product_seconds(case.products, dtype.replace("uint8", "float64"))
        row["ours / products"] = row["seconds"] / known[key]
    return row


def run(size, arguments):
    """Yield a row for each operation. Holes only change fitting, and no peer handles them."""
    source, known = Workload.of(SIZES[size], arguments.cache), {}
    for dtype in arguments.dtypes:
        # What the peers of the last dtype hold must not pile up.
        known = {key: value for key, value in known.items() if not callable(key)}
        whole = source.astype(dtype)
        for grid in arguments.grids:
            workload = whole if grid == "complete" else whole.holed()
            for family in FAMILIES:
                if family.__name__ not in arguments.families:
                    continue
                labels = {"size": size, "dtype": dtype, "grid": grid}
                with_peers = grid == "complete" and not arguments.no_peers
                for case in family(workload):
                    wanted = grid == "complete" or case.name.endswith(".fit")
                    if wanted and re.search(arguments.only, case.name):
                        row = measure(case, dtype, with_peers, known)
                        yield labels | {"operation": case.name} | row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    names = [family.__name__ for family in FAMILIES]
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["tiny", "paper"])
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=DTYPES)
    grids = ["complete", "holed"]
    parser.add_argument("--grids", nargs="+", choices=grids, default=grids)
    parser.add_argument("--families", nargs="+", choices=names, default=names)
    parser.add_argument("--only", default="", help="a regular expression for the operations")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--cache", help="a folder in which to keep the rendered images")
    parser.add_argument("--csv", help="a file for the table")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for size in arguments.sizes:
        for row in run(size, arguments):
            rows.append(row)
            labels, figures = list(row.values())[:4], list(row.items())[4:]
            text = "  ".join(f"{name} {value:.4g}" for name, value in figures)
            print("{:<11}{:<8}{:<9}{:<54}".format(*labels) + text, flush=True)
            if arguments.csv:
                pd.DataFrame(rows).to_csv(arguments.csv, index=False)
