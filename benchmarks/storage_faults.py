"""Kill a process as it learns, replaces, forgets and imports, then check the library.

    python3 -m benchmarks.storage_faults [--kills 200] [--folder DIR]

Afterwards the library must hold exactly what was acknowledged, with the interrupted operation
either complete or absent. The writer stores ready-made entries, so that the kills land in the
writing rather than in the feature extraction before it. A kill leaves the kernel's cache intact:
this checks atomicity, and the library's tests check the order of the flushes.
"""

import argparse
import multiprocessing
import random
import sys
import tempfile
import time
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np

from ros_objrec.core.api.errors import ObjrecError
from ros_objrec.core.api.records import ObjectInfo, Size
from ros_objrec.core.library import Entry, Library
from ros_objrec.core.library.archive import export_archive, import_archive
from ros_objrec.core.model.view import FaceShape, View

OPERATIONS = ("learn", "replace", "forget", "import")
NAMES = [f"object {number}" for number in range(8)]
ARCHIVES = 3


def entry(name, version):
    """An object in which every part tells the version, so that a mixture would show."""
    noise = np.random.default_rng(version).integers(0, 256, (64, 64, 3), np.uint8)
    info = ObjectInfo(name, Size(float(version), 1.0), "given", 1.0, "points", ("front",))
    view = View(FaceShape("front", 1.0, np.eye(3)), noise)
    return Entry(info, (view,), {"version": np.full(25_000, version, np.int32)}, "test")


def archived(version):
    return dict.fromkeys(NAMES[version : version + 4], version)


def write_until_killed(root, state, seed, pipe):
    """Announce each operation with the state that it leads to, do it, and acknowledge it."""
    rng, library = random.Random(seed), Library(root / "library")
    for version in count(1000 * seed):
        operation, name = rng.choice(OPERATIONS), rng.choice(NAMES)
        if operation != "import" and (operation == "learn") == (name in state):
            continue
        if operation == "import":
            number = rng.randint(1, ARCHIVES)
            pipe.send((operation, state := state | archived(number)))
            import_archive(library, root / f"{number}.zip", existing="replace")
        elif operation == "forget":
            pipe.send((operation, state := {k: v for k, v in state.items() if k != name}))
            library.remove(name)
        else:
            made = entry(name, version)
            pipe.send((operation, state := state | {name: version}))
            library.save(made, replace=operation == "replace")
        pipe.send(None)


def stored_state(folder):
    """Each object's version, as a new process finds it, and how many are not whole."""
    library, state, broken = Library(folder), {}, 0
    for summary in library.changes().loaded:
        name, version = summary.info.name, int(summary.info.size.width)
        state[name] = version
        try:
            found, wanted = library.load(name), entry(name, version)
        except ObjrecError:
            continue  # counted among the problems
        broken += not (
            np.array_equal(found.views[0].picture, wanted.views[0].picture)
            and np.array_equal(found.features["version"], wanted.features["version"])
        )
    return state, broken + len(library.problems)


def run(root, kills, seed=0):
    """Counts of the kills by operation, of acknowledgements, and of what went wrong."""
    for number in range(1, ARCHIVES + 1):
        source = Library(root / f"source {number}")
        for name in archived(number):
            source.save(entry(name, number))
        export_archive(source, list(archived(number)), root / f"{number}.zip")
    rng, state = random.Random(seed), {}
    tally = Counter({"lost or partly done": 0, "half written": 0})
    processes = multiprocessing.get_context("fork")
    for kill in range(kills):
        receiver, sender = processes.Pipe(duplex=False)
        writer = processes.Process(target=write_until_killed, args=(root, state, kill + 1, sender))
        writer.start()
        sender.close()
        # Aim at each kind of operation in turn, at a random point of its last duration.
        aim, pending, began, duration = OPERATIONS[kill % len(OPERATIONS)], None, 0.0, None
        while True:
            try:
                message = receiver.recv()
            except EOFError:
                break
            if message is None:
                duration = time.perf_counter() - began if pending[0] == aim else duration
                state, pending = pending[1], None
                tally["acknowledged"] += 1
            else:
                pending, began = message, time.perf_counter()
                if message[0] == aim and duration is not None:
                    time.sleep(rng.uniform(0, duration))
                    writer.kill()
        writer.join()
        tally["writer failed by itself"] += writer.exitcode != -9
        tally[f"killed in {pending[0]}" if pending else "killed between operations"] += 1
        found, broken = stored_state(root / "library")
        tally["half written"] += broken
        tally["lost or partly done"] += found != state and not (pending and found == pending[1])
        state = found
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--folder", type=Path, help="a folder on the file system to try")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as root:
        tally = run(Path(root), arguments.kills)
    for what, number in sorted(tally.items()):
        print(f"{number:6d}  {what}")
    faults = ("lost or partly done", "half written", "writer failed by itself")
    sys.exit(any(tally[fault] for fault in faults))


if __name__ == "__main__":
    main()
