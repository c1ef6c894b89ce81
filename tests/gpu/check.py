#!/usr/bin/env python3
"""Checks the PTX back end on an NVIDIA GPU: the recorded dispatches, the compute scripts, random programs, and the
time of ten kernels beside that of NVIDIA's Vulkan driver.

In a checkout it first packs what it needs, with cargo, glslang, SPIRV-Tools, TEPUI_SHARED and TEPUI_GGML. The copy of
it in a packed folder needs only Python and the drivers.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import scaled

HERE = Path(__file__).resolve().parent
BOUND, LEAST_MICROSECONDS, RANDOM_PROGRAMS = 1.1, 1000, 2000
# A kernel that hangs cannot be stopped from within its process.
TIMEOUT_SECONDS = 3600


def pack(folder, binary):
    root, shared, modules = HERE.parents[1], Path(os.environ["TEPUI_SHARED"]), Path(os.environ["TEPUI_GGML"])
    if binary is None:
        subprocess.run(["cargo", "build", "--release", "--bin", "tepui"], cwd=root, check=True)
        binary = root / "target/release/tepui"
    shutil.copytree(shared / "conformance/ggml", folder / "recorded", dirs_exist_ok=True)
    shutil.copytree(root / "tests/outside/scripts", folder / "scripts/own", dirs_exist_ok=True)
    for file in [HERE / "check.py", HERE / "scaled.py", root / "examples/launch_ptx.py"]:
        shutil.copy(file, folder)
    shutil.copy(binary, folder / "tepui")
    shutil.copy(root / "examples/softmax.comp.spv", folder)
    for case in (folder / "recorded").glob("*.json"):
        shutil.copy(modules / json.loads(case.read_text())["kernel"], folder / "recorded")
    for suite in ["amber", "vkrunner"]:
        with open(shared / "conformance" / suite / "manifest.tsv") as manifest:
            for row in csv.DictReader(manifest, delimiter="\t"):
                if (row["lavapipe"], row["pipeline"]) == ("pass", "compute") and row["images_or_samplers"] != "yes":
                    script, copy = shared / "conformance" / suite / row["path"], folder / "scripts" / suite / row["path"]
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    text = script.read_text()
                    for file in script.parent.iterdir():
                        if file == script or (file.is_file() and file.suffix != script.suffix and file.name in text):
                            shutil.copy(file, copy.parent)
    # Running the scripts leaves their SPIR-V in the cache.
    if not passes(folder, "scripts on the simulator", "./tepui run scripts --on ptx --cache spirv"):
        sys.exit("the scripts cannot be packed")


def output(folder, command):
    done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    return done.returncode == 0, (done.stdout + done.stderr).splitlines()


def passes(folder, title, command):
    is_well, lines = output(folder, command)
    notes = [line for line in lines if not line.startswith("PASS") and "holds only for subgroups" not in line]
    print(f"{title}:", *notes, sep="\n  ", flush=True)
    return is_well and not any(line.startswith("SKIP") for line in notes)


def microseconds(folder, case, runner):
    is_well, lines = output(folder, f"./tepui run {case} -C recorded --time --on {runner}")
    if not (is_well and lines[0].startswith("PASS")):
        raise RuntimeError(f"--on {runner}: {lines[0]}")
    return float(lines[0].split()[-2])


def is_as_fast(folder, name):
    """Makes the case larger until both drivers take a millisecond."""
    for size in [64, 128, 256, 512]:
        with tempfile.TemporaryDirectory() as scratch:
            case = scaled.write(folder / "recorded", name, size, Path(scratch))
            try:
                ours, theirs = (microseconds(folder, case, on) for on in ["cuda", "vulkan --unoptimised"])
            except RuntimeError as error:
                print(f"  {name}: {error}", flush=True)
                return False
        if min(ours, theirs) >= LEAST_MICROSECONDS:
            break
    print(f"  {name:<48} {ours:>9.1f} {theirs:>9.1f} {ours / theirs:>6.2f}", flush=True)
    return min(ours, theirs) >= LEAST_MICROSECONDS and ours <= BOUND * theirs


def check(folder, parts):
    results = []
    if "results" in parts:
        results += [
            passes(folder, "recorded dispatches", "./tepui run recorded --on cuda"),
            passes(folder, "the same, robust", "./tepui run recorded --on cuda --robust"),
            passes(folder, "scripts", "./tepui run scripts --on cuda --cache spirv"),
            passes(folder, "random programs", f"./tepui fuzz --on cuda -n {RANDOM_PROGRAMS} -j {os.cpu_count()}"),
            passes(folder, "the example", "./tepui compile softmax.comp.spv --target ptx -o softmax.ptx")
            and passes(folder, "its launch", "python3 launch_ptx.py softmax.ptx"),
        ]
    if "time" in parts:
        print(f"{'kernel time, in microseconds:':<50} {'CUDA':>9} {'Vulkan':>9} {'ratio':>6}")
        results += [is_as_fast(folder, name) for name in scaled.RECIPES]
    print("all passed" if all(results) else f"{results.count(False)} of {len(results)} checks failed")
    return all(results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pack", type=Path, metavar="DIR", help="only pack a folder, for a machine that has the GPU")
    parser.add_argument("--binary", type=Path, help="pack this build of tepui, instead of making one")
    parser.add_argument("--only", choices=["results", "time"], help="run one of the two parts")
    arguments, folder = parser.parse_args(), HERE
    if not (HERE / "tepui").exists():
        if not {"TEPUI_SHARED", "TEPUI_GGML"} <= os.environ.keys():
            parser.error("packing needs TEPUI_SHARED and TEPUI_GGML")
        folder = (arguments.pack or HERE.parents[1] / "target/gpu").resolve()
        pack(folder, arguments.binary)
    if not arguments.pack:
        sys.exit(not check(folder, [arguments.only] if arguments.only else ["results", "time"]))


if __name__ == "__main__":
    main()
