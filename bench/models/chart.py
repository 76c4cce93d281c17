"""Draws the ratios that compare.py wrote: python chart.py OUT.svg RATIOS.json..."""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

TITLES = {
    "subgraphs": "Against the best of Inductor, JAX, ONNX Runtime and OpenVINO",
    "models": "Against the better of ONNX Runtime and OpenVINO",
}
COLOURS = ["#2a6fb0", "#e08a2e"]


def main(out: str, files: list[str]) -> None:
    runs = [json.loads(Path(file).read_text()) for file in files]
    kinds = [kind for kind in TITLES if kind in runs[0]["ratios"]]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "graft", "font.size": 9})
    figure, panels = plt.subplots(1, len(kinds), figsize=(9, 3.8), squeeze=False, layout="constrained")
    thickness = 0.8 / len(runs)
    for panel, kind in zip(panels[0], kinds, strict=True):
        names = sorted(runs[0]["ratios"][kind], key=runs[0]["ratios"][kind].get)
        for i, run in enumerate(runs):
            places = [n + (len(runs) / 2 - 0.5 - i) * thickness for n in range(len(names))]
            ratios = [run["ratios"][kind][name] for name in names]
            label = f"{run['threads']} thread{'s' * (run['threads'] > 1)}"
            bars = panel.barh(places, ratios, thickness, label=label, color=COLOURS[i % len(COLOURS)])
            panel.bar_label(bars, fmt="%.2f", padding=2, fontsize=7)
        panel.set_yticks(range(len(names)), names)
        panel.axvline(1, color="#444444", linewidth=0.8)
        panel.set(title=TITLES[kind], xlabel="times faster")
        panel.margins(x=0.08)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0][0].legend(loc="lower right", frameon=False)
    figure.savefig(out, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
