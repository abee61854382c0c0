"""`fused` against C MuJoCo on seeded random scenes with contacts, limits and friction. See docs/accuracy.md.

python benchmarks/oracle.py --json before.json
python benchmarks/oracle.py --against before.json --only stack robot --set iterations=6
python benchmarks/oracle.py --read after.json --against before.json
"""

import argparse
import ast
import collections
import json
import statistics
import sys
import time
from pathlib import Path

from tabulate import tabulate

from isogym.backends.fused import FusedCfg
from isogym.testing.oracle.scenes import draw_scenes
from isogym.testing.oracle.structures import STRUCTURES
from isogym.testing.oracle.survey import REST_OUTLIER, survey
from isogym.testing.oracle.verdicts import OUTLIER, UNEXPLAINED

Results = dict[str, dict]
"""By "family/structure/index"."""

COLUMNS = {
    "step": "step",
    "step_cold": "step, cold",
    "step_converged": "step, converged",
    "residual": "step, amended",
    "unconverged": "from converged",
    "force": "force",
    "force_converged": "force, converged",
    "rest": "rest (m)",
    "rest_converged": "rest, converged (m)",
}


def literal(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except ValueError:
        return text


def measure(options: argparse.Namespace) -> Results:
    settings = {name: literal(value) for name, value in (each.split("=", 1) for each in options.set)}
    physics, results = FusedCfg(**settings), Results()
    cone = "pyramidal" if physics.friction_model == "pyramidal" else "elliptic"
    for place, (name, structure) in enumerate(STRUCTURES.items()):
        count = len(range(place, options.scenes, len(STRUCTURES)))
        if count and name.startswith(tuple(options.only)):
            began, scenes = time.perf_counter(), draw_scenes(structure, count, options.seed, cone)
            for scene in scenes:
                scene.model.opt.impratio = physics.impratio
            rows = survey(structure.layout, scenes, physics, not options.no_rest, options.device)
            results |= {f"{name}/{index}": row for index, row in enumerate(rows)}
            print(f"{name}: {count} scenes in {time.perf_counter() - began:.0f} s", file=sys.stderr)
    return results


def by_family(results: Results) -> dict[str, list[dict]]:
    families = collections.defaultdict(list)
    for name, row in results.items():
        families[name.split("/")[0]].append(row)
    return {**families, "all": list(results.values())}


def spread(rows: list[dict], field: str) -> str:
    values = [row[field] for row in rows if field in row]
    return f"{statistics.median(values):.1e} / {max(values):.1e}" if values else ""


def report(results: Results, list_all: bool) -> None:
    families = by_family(results)
    table = [[name, len(rows), *(spread(rows, field) for field in COLUMNS)] for name, rows in families.items()]
    print(f"Median / worst\n\n{tabulate(table, ['family', 'scenes', *COLUMNS.values()])}")
    for cause, error, bound in (("cause", "step", f"{OUTLIER:.0%}"), ("rest_cause", "rest", f"{REST_OUTLIER} m")):
        groups = collections.defaultdict(dict)
        for name, row in results.items():
            if row.get(cause):
                groups[row[cause]][name] = row
        table = [
            [why, len(rows), spread(list(rows.values()), error), max(rows, key=lambda name: rows[name][error])]
            for why, rows in sorted(groups.items())
        ]
        print(f"\n{tabulate(table, [f'{error}: outliers past {bound}', 'scenes', 'median / worst', 'the worst'])}")
    table = [
        [
            name,
            *(row.get(field) for field in ("step", "residual", "cause", "rest", "rest_cause")),
            *row["differing_pairs"],
        ]
        for name, row in results.items()
        if (causes := {row["cause"], row.get("rest_cause", "")} - {""}) and (list_all or UNEXPLAINED in causes)
    ]
    if table:
        print(f"\n{tabulate(table, ['scene', 'step', 'amended', 'cause', 'rest (m)', 'cause'], floatfmt='.1e')}")


def compare(results: Results, baseline: Results) -> None:
    names = [name for name in results if name in baseline]
    if not names:
        raise SystemExit("The two runs have no scene in common.")
    old, new = ([each[name] for name in names] for each in (baseline, results))
    table = [[title, spread(old, field), spread(new, field)] for field, title in COLUMNS.items()]
    print(f"\n{tabulate(table, [f'{len(names)} scenes in both', 'before', 'now'])}")
    table = [
        [name, field, before[field], now[field], now[cause]]
        for name, before, now in zip(names, old, new, strict=True)
        for field, cause, bound in (("step", "cause", OUTLIER), ("rest", "rest_cause", REST_OUTLIER))
        if field in before and field in now and now[field] > max(bound, 2 * before[field])
    ]
    print(f"\n{tabulate(table, ['outliers that doubled', 'error', 'before', 'now', 'cause'], floatfmt='.1e')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scenes", type=int, default=200, help="shared evenly among the structures")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX", help=f"of: {', '.join(STRUCTURES)}")
    parser.add_argument("--set", nargs="+", default=[], metavar="NAME=VALUE", help="fields of FusedCfg")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--no-rest", action="store_true", help="measure single steps only")
    parser.add_argument("--list", action="store_true", help="list every outlier, not only those with no cause")
    parser.add_argument("--json", type=Path, help="write each scene's results here")
    parser.add_argument("--read", type=Path, nargs="+", help="report on these results, and run nothing")
    parser.add_argument("--against", type=Path, help="results to compare with, scene by scene")
    options = parser.parse_args()

    def read(path: Path) -> Results:
        stored = json.loads(path.read_text())
        if stored["seed"] != options.seed:
            parser.error(f"{path} holds the scenes of --seed {stored['seed']}.")
        return stored["scenes"]

    baseline = read(options.against) if options.against else None
    results = (
        {name: row for path in options.read for name, row in read(path).items()} if options.read else measure(options)
    )
    if not results:
        parser.error("No scene is selected.")
    if options.json:
        options.json.write_text(
            json.dumps({"seed": options.seed, "settings": options.set, "scenes": results}, indent=1)
        )
    report(results, options.list)
    if baseline is not None:
        compare(results, baseline)


if __name__ == "__main__":
    main()
