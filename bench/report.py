"""Results as Markdown tables and a chart."""

import json
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / "results"
DOCS = Path(__file__).parents[1] / "docs"
MARKER = "<!-- python -m bench --save writes the rest of this page -->"
HEADER = "| Case | Contender | Time | Memory | Ratio | Target |\n|---|---|--:|--:|--:|---|"


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def megabytes(count: float) -> str:
    if not count:
        return ""
    return f"{count / 1e6:,.0f} MB" if count >= 1e7 else f"{count / 1e6:.1f} MB"


def verdict(target: str, met: bool) -> str:
    return target if met else f"**missed:** {target}"


def rows(case: dict[str, Any]) -> str:
    limits = [
        verdict(f"under {show(limit)}", case[key] <= limit)
        for key, show in (("seconds", duration), ("bytes", megabytes))
        if (limit := case[f"most_{key}"])
    ]
    title = f"{case['name']} ({case['note']})" if case["note"] else case["name"]
    lines = [[title, "**mfda**", case, "", "; ".join(limits)]]
    for rival in case["rivals"]:
        gain, target = rival["seconds"] / case["seconds"], ""
        if rival["speedup"]:
            target = verdict(f"{rival['speedup']:g}x", gain >= rival["speedup"])
        if rival["within"]:
            target = verdict(f"within {rival['within']:g}", 1 / gain <= rival["within"])
        ratio = f"{1 / gain:.2f} of it" if rival["floor"] else f"{gain:.1f}x"
        lines.append(["", rival["name"], rival, ratio, target])
    return "\n".join(
        f"| {name} | {who} | {duration(run['seconds'])} | {megabytes(run['bytes'])} | {a} | {b} |"
        for name, who, run, a, b in lines
    )


def save(suite: str, results: dict[str, Any]) -> None:
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{suite}.json").write_text(json.dumps(results, indent=1) + "\n")


def publish(suites: list[str]) -> None:
    """Rewrite the tables and the chart in docs/ from the saved results."""
    paths = (RESULTS / f"{suite}.json" for suite in suites)
    results = [json.loads(path.read_text()) for path in paths if path.exists()]
    sections = [
        "\n".join([f"## {r['title']}\n", f"{r['machine']}.\n", HEADER, *map(rows, r["cases"])])
        for r in results
    ]
    page = DOCS / "benchmarks.md"
    method = page.read_text("utf-8").partition(MARKER)[0]
    page.write_text(method + "\n\n".join([MARKER, *sections]) + "\n", "utf-8")
    chart([case for r in results for case in r["cases"]])


def chart(cases: list[dict[str, Any]]) -> None:
    """mfda's gain over the fastest peer, in each case that has a target."""
    from matplotlib.figure import Figure

    gains = {
        case["name"]: min(peers) / case["seconds"]
        for case in cases
        if (peers := [rival["seconds"] for rival in case["rivals"] if rival["speedup"]])
    }
    figure = Figure(figsize=(9, 0.9 + 0.24 * len(gains)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(gains), [gain - 1 for gain in gains.values()], left=1, color="#3274a1")
    axes.bar_label(bars, [f"{gain:.1f}x" for gain in gains.values()], padding=3, fontsize=8)
    axes.set(xscale="log", xlim=(0.9, 1.5 * max(gains.values())), ylim=(len(gains) - 0.4, -0.6))
    axes.set_xlabel("Times faster than the fastest peer")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "benchmarks.png", dpi=110)
