"""How often an untaught variant gets a name: python3 -m benchmarks.look_alikes [--seed N]"""

from __future__ import annotations

import argparse

import numpy as np

from ros_objrec.core import Recognizer

from . import baselines, pictures, scenes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    rng = np.random.default_rng(parser.parse_args().seed)
    taught = {name: pictures.with_panel(each, "MILD") for name, each in pictures.covers(10).items()}
    kinds = {
        "taught": lambda picture: picture,
        "another word": lambda picture: pictures.with_panel(picture, "WILD"),
        "another panel": lambda picture: pictures.with_panel(picture, "MILD", pictures.GREEN),
        "other colours": lambda picture: picture[..., ::-1].copy(),
    }
    systems = {"ros_objrec": Recognizer(), "SIFT": baselines.sift(), "ORB": baselines.orb()}
    walls, easy = scenes.demo_backgrounds(), scenes.CONDITIONS["easy"]
    frames = [
        [
            s.frame
            for s in scenes.scenes({n: vary(p) for n, p in taught.items()}, walls, easy, 50, rng)
        ]
        for vary in kinds.values()
    ]
    print("| Named, of 50 |", " | ".join(kinds), "|\n" + "|---" * (len(kinds) + 1) + "|")
    for name, system in systems.items():
        scenes.teach(system, taught)
        counts = (sum(bool(system.detect(frame)) for frame in group) for group in frames)
        print(f"| {name} |", " | ".join(map(str, counts)), "|")


if __name__ == "__main__":
    main()
