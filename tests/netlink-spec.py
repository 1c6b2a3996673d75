#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Check Documentation/ipoib.yaml with the kernel's own netlink library.

lint     It obeys the kernel's schema, and ipoibctl's keys are its attributes.
compare  In a guest with peers: by the spec, each table reads as ipoibctl prints it.
"""

import ipaddress
import json
import re
import subprocess
import sys

LINUX = "/usr/local/share/linux"
SPEC = "Documentation/ipoib.yaml"

sys.dont_write_bytecode = True
sys.path.insert(0, f"{LINUX}/tools/net/ynl")
from lib import SpecFamily, YnlFamily


def expect(what, actual, wanted):
    if actual != wanted:
        sys.exit(f"{what} is {actual}, wanted {wanted}")


def c_name(name):
    return name.upper().replace("-", "_")


def lint():
    spec = SpecFamily(SPEC, f"{LINUX}/Documentation/netlink/genetlink-legacy.yaml")
    with open("tools/ipoibctl/print.c", encoding="ascii") as file:
        tool = re.sub(r"\s+", " ", file.read())

    attrs = spec.attr_sets["ipoib"].attrs
    expect("ipoibctl's keys", re.findall(r'\[(IPOIB_A_\w+)\] = { "([^"]+)"', tool),
           [(c_name(f"ipoib-a-{a}"), a) for a in attrs if a != "pad"])


def steady(row):
    """Times and byte counts move between two readings. Flags are a set here, and a list in JSON."""
    return {key: None if key.endswith(("-ms", "-bytes")) else
            set(value) if isinstance(value, list) else value
            for key, value in row.items() if key != "addresses"}


def compare():
    family = YnlFamily(SPEC, "")
    for operation, command in ("status", "status"), ("peer", "peers"), ("group", "groups"), \
                              ("path", "paths"):
        rows = family.dump(f"{operation}-get", {})
        listed = family.ops[f"{operation}-get"]["dump"]["reply"]["attributes"]
        expect(f"whether there are {command}", bool(rows), True)
        for row in rows:
            row["gid"] = str(ipaddress.ip_address(row["gid"]))
            expect(f"what {operation}-get leaves out", set(row) - set(listed), set())
        printed = json.loads(subprocess.check_output(["ipoibctl", "-j", command]))
        expect(command, steady(printed[0]), steady(rows[0]))


{"lint": lint, "compare": compare}[sys.argv[1]]()
