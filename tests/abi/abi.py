"""Usage: abi.py INCLUDE-FOLDER LIBRARY-FOLDER. Writes the baseline of a release beside this file.

The interface is described in two parts. Each library gives its soname, symbols and their versions.
The headers give the types, through a small library with a variable for each function, struct and
enum. That leaves out what is private, and takes in the enums that fields hold as plain integers.
"""

import re
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as XML
from pathlib import Path

BASELINE = Path(__file__).resolve().parent
LIBRARIES = ["libringtail", "libringtail-profile"]
# The types are the same on every 64-bit architecture.
PORTABLE = ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed",
            "--no-architecture", "--no-parameter-names", "--type-id-style", "hash"]


def run(*command, folder):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def describe_library(library):
    with tempfile.TemporaryDirectory() as folder:
        run("objcopy", "--strip-debug", library, "stripped.so", folder=folder)
        return run("abidw", *PORTABLE, "stripped.so", folder=folder)


def uses_of(headers):
    text = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in headers), flags=re.DOTALL)
    lines = [f"#include <ringtail/{path.name}>" for path in headers]
    lines += [f"__typeof__({name}) *function_{name};"
              for name in re.findall(r"^RINGTAIL_API [^(;]*?(\w+)\(", text, re.MULTILINE)]
    lines += [f"{kind} {name} *{kind}_{name};"
              for kind, name in re.findall(r"^(struct|enum) (\w+) {", text, re.MULTILINE)]
    lines += [f"enum macro_{name} {{ value_{name} = {name} }} macro_{name};"
              for name in re.findall(r"^#define (\w+) [(\d]", text, re.MULTILINE)]
    return "\n".join(lines) + "\n"


def describe_headers(include):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "headers.c").write_text(uses_of(sorted(include.glob("ringtail/*.h"))))
        run("gcc", "-g", "-shared", "-nostdlib", f"-I{include}", "headers.c", "-o", "headers.so",
            folder=folder)
        return run("abidw", *PORTABLE, "headers.so", folder=folder)


def undo_growth(new, old):
    """Takes from each struct the members that were added at its end."""
    released = {struct.get("name"): struct for struct in old.iter("class-decl")}
    for struct in new.iter("class-decl"):
        before = released.get(struct.get("name"))
        if before is None or before.get("size-in-bits") is None:
            continue
        members = before.findall("data-member")
        added = struct.findall("data-member")[len(members):]
        # An older caller's size includes its padding, in which it may have left anything.
        is_sized = members[0][0].get("name") == "size"
        end = int(before.get("size-in-bits")) if is_sized else 0
        if added and int(added[0].get("layout-offset-in-bits")) >= end:
            for member in added:
                struct.remove(member)
            struct.set("size-in-bits", before.get("size-in-bits"))


def members_of(description):
    return {f"{struct.get('name')}.{member.get('name')}"
            for struct in description.iter("class-decl") for member in struct.iter("var-decl")}


def breaks(name, description):
    """abidiff's report of what a description breaks in the baseline `name`. Empty if nothing."""
    baseline = BASELINE / f"{name}.abi"
    old, new = XML.parse(baseline).getroot(), XML.fromstring(description)
    # To abidiff a new name is harmless, but it breaks a caller's next build.
    if gone := members_of(old) - members_of(new):
        return f"these members are gone: {sorted(gone)}"
    # abidiff can be told to allow growth, but then overlooks other changes to the same struct.
    undo_growth(new, old)
    with tempfile.NamedTemporaryFile("w", suffix=".abi") as file:
        file.write(XML.tostring(new, encoding="unicode"))
        file.flush()
        result = subprocess.run(["abidiff", "--no-default-suppression", "--no-added-syms", baseline,
                                 file.name], capture_output=True, text=True)
    return f"abidiff: {result.returncode}\n{result.stdout}{result.stderr}" * bool(result.returncode)


def main(include, libraries):
    (BASELINE / "headers.abi").write_text(describe_headers(include))
    for name in LIBRARIES:
        (BASELINE / f"{name}.abi").write_text(describe_library(libraries / f"{name}.so"))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
