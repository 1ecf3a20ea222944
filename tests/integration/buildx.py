#!/usr/bin/env python3
"""A Docker plugin that stands in for buildx where there is no BuildKit: podman builds, and the real buildx prints."""

import argparse
import csv
import json
import os
import subprocess
import sys

REAL, DRIVER = os.environ["REAL_BUILDX"], os.environ["DRIVER"]


def podman(*args: str) -> str:
    return subprocess.run(["podman", *args], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def build(context: str, file: str, tags: list[str], outputs: list[dict[str, str]]) -> str:
    image = podman("build", "--quiet", "--file", file, *(f"--tag={tag}" for tag in tags), context)
    for output in outputs:
        if output["type"] == "oci":
            if DRIVER == "docker":
                sys.exit("OCI exporter is not supported for the docker driver.")
            podman("push", "--quiet", image, "oci-archive:" + output["dest"])
        elif output["type"] == "registry" or output.get("push") == "true":
            for tag in tags:
                podman("push", "--quiet", image, tag)
    return image


def fields(output: str) -> dict[str, str]:
    return dict(field.split("=", 1) for field in next(csv.reader([output])))


if sys.argv[1] == "docker-cli-plugin-metadata" or "--print" in sys.argv:
    os.execv(REAL, [REAL, *sys.argv[1:]])
command, *args = sys.argv[2:]
with open(os.environ["ROOT"] + "/buildx.log", "a") as log:
    print(command, *args, file=log)
if command == "inspect":
    print(f"Name:   default\nDriver: {DRIVER}")
elif command == "bake":
    printed = subprocess.run([REAL, "buildx", "bake", "--print", *args], check=True, stdout=subprocess.PIPE).stdout
    for target in json.loads(printed)["target"].values():
        build(target["context"], target["dockerfile"], target.get("tags", []), target.get("output", []))
else:
    parser = argparse.ArgumentParser()
    parser.add_argument("context")
    parser.add_argument("--file", "-f", default="Dockerfile")
    parser.add_argument("--tag", "-t", action="append", default=[])
    parser.add_argument("--output", "-o", action="append", default=[], type=fields)
    parser.add_argument("--push", action="append_const", dest="output", const={"type": "registry"})
    parser.add_argument("--no-cache", action="store_true")
    parser.add_argument("--iidfile", default=os.devnull)
    given = parser.parse_args(args)
    with open(given.iidfile, "w") as file:
        file.write(build(given.context, given.file, given.tag, given.output))
