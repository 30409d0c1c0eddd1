"""Feed the readers damaged files, and report anything that comes out but our own errors.

    python tests/fuzz/mutate.py SECONDS [PARSER ...] [--ours] [--seed N]
    python tests/fuzz/mutate.py --list

SECONDS is processor time for each parser. Each module `*_targets.py` beside this one has two dicts
that map a parser's name to `(read, write_samples)`: `OURS` for parsers written here, and `WRAPPED`
for those of libraries. `write_samples(folder)` writes valid files, and `read(path)` reads one.
Inputs that crash, warn or take over five seconds are kept in the folder that is printed.
"""

# ruff: noqa: T201

import argparse
import importlib
import io
import random
import re
import shutil
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path

from pullback.core.errors import PullbackError

TOKENS = [
    *(b"", b" ", b"\n", b"\r", b"\t", b"\0", b",", b";", b":", b".", b"-", b'"', b"#", b"@", b"("),
    *(b")", b"?", b"0", b"-1", b"1e308", b"1e-320", b"9" * 25, b"nan", b"inf", b"NA", b"id"),
    *(b"time", b"label", b"path", b"2024-02-30", b"\xff" * 4, b"\xff\xff\xff\x7f", "²é".encode()),
]
SLOW_SECONDS = 5
# On a disk, most of the time goes into writing each file.
SCRATCH = "/dev/shm" if Path("/dev/shm").is_dir() else None


def mutate(data, rng):
    """A few random edits: to bytes, to words, to lines, or to a member of a zip archive."""
    if data.startswith(b"PK") and rng.random() < 0.8:
        return mutate_member(data, rng)
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        at = int(len(data) * rng.random() ** 2)
        token, edit = rng.choice(TOKENS), rng.randrange(7)
        if edit == 0:
            data = data[:at] + rng.randbytes(1) + data[at + 1 :]
        elif edit == 1:
            data = data[:at] + token + data[at + rng.choice([0, len(token), 20]) :]
        elif edit == 2:
            data = data[:at] if rng.random() < 0.3 else data
        elif edit == 3:
            data = data.replace(data[at : at + rng.choice([1, 3])] or b",", token, 200)
        elif edit == 4 and (words := list(re.finditer(rb"[\w.+-]+", data))):
            word = rng.choice(words)
            data = data[: word.start()] + token + data[word.end() :]
        else:
            lines = data.split(b"\n")
            lines[rng.randrange(len(lines))] = rng.choice([b"", *lines])
            data = b"\n".join(lines)
    return data


def mutate_member(data, rng):
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
        chosen = rng.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, mutate(old.read(name), rng) if name == chosen else old.read(name))
    return packed.getvalue()


def fuzz(name, read, write_samples, seconds, seed):
    """Run one parser for `seconds` of processor time, and return how many faults it showed."""
    folder = Path(tempfile.mkdtemp(prefix=f"fuzz-{name}-", dir=SCRATCH))
    write_samples(folder)
    samples = {path: path.read_bytes() for path in sorted(folder.iterdir()) if path.is_file()}
    for path in samples:
        read(path)
    print(f"{name}: working in {folder}", flush=True)
    rng, faults, runs, refused = random.Random(seed), set(), 0, 0
    end = time.process_time() + seconds
    while (start := time.process_time()) < end:
        sample = rng.choice(list(samples))
        path = sample.with_stem("current")
        path.write_bytes(mutate(samples[sample], rng))
        fault, runs = None, runs + 1
        try:
            read(path)
        except PullbackError:
            refused += 1
        except Exception as error:
            ours = [
                each
                for each in traceback.extract_tb(error.__traceback__)
                if "pullback" in each.filename
            ]
            fault = f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"
            detail = str(error)[:120]
        if time.process_time() - start > SLOW_SECONDS:
            fault, detail = "slow", f"{time.process_time() - start:.0f} s"
        if fault and fault not in faults:
            faults.add(fault)
            print(f"  {fault}: {detail}: {path.rename(path.with_stem(f'fault{runs}'))}", flush=True)
    print(f"{name}: {runs} files, {refused} refused, {len(faults)} faults", flush=True)
    if not faults:
        shutil.rmtree(folder)
    return len(faults)


def main():
    ours, wrapped = {}, {}
    for path in sorted(Path(__file__).parent.glob("*_targets.py")):
        module = importlib.import_module(path.stem)
        ours |= module.OURS
        wrapped |= module.WRAPPED
    targets = ours | wrapped
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "seconds", type=float, nargs="?", default=10, help="processor time for each parser"
    )
    parser.add_argument("parsers", nargs="*", help=f"any of {', '.join(targets)}; by default all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ours", action="store_true", help="only the parsers written here")
    parser.add_argument("--list", action="store_true", help="name the parsers, and stop")
    options = parser.parse_args()
    if options.list:
        print(f"written here: {' '.join(ours)}\nof libraries: {' '.join(wrapped)}")
        return
    if unknown := set(options.parsers) - set(targets):
        parser.error(f"no such parser: {', '.join(unknown)}")
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("error", UserWarning)
    faults = [
        fuzz(name, *targets[name], options.seconds, options.seed)
        for name in options.parsers or (ours if options.ours else targets)
    ]
    sys.exit(any(faults))


if __name__ == "__main__":
    main()
