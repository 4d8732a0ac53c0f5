"""Checks that no two files define a type of the same name in one namespace.

The linker would silently keep one of their inline functions and template instances, for use on both types.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

ANONYMOUS = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
LANDMARK = re.compile(
    r"^(?:namespace (?P<opens>[\w:]+) \{|(?P<closes>\}  // namespace .*)"
    r"|(?:struct|class|enum class) (?P<type>\w+)(?: final)?(?: :[^;{]*)? \{.*)$",
    re.MULTILINE,
)


def main() -> int:
    root = Path(__file__).resolve().parents[1]
    files_by_type = defaultdict(list)
    for file in sorted([*root.glob("src/**/*.h"), *root.glob("src/**/*.cpp")]):
        namespaces: list[str] = []
        for found in LANDMARK.finditer(ANONYMOUS.sub("", file.read_text())):
            if found["opens"]:
                namespaces.append(found["opens"])
            elif found["closes"]:
                namespaces.pop()
            else:
                files_by_type["::".join([*namespaces, found["type"]])].append(str(file.relative_to(root)))
    clashes = [f"{name} is defined in {' and '.join(files)}" for name, files in files_by_type.items() if len(files) > 1]
    print("\n".join(clashes) or f"All {len(files_by_type)} types have names of their own.")
    return bool(clashes)


if __name__ == "__main__":
    sys.exit(main())
