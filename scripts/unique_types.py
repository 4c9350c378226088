"""Fails if two files define a type of one name.

Neither the compiler nor the linker sees that, and each type may then get the other's destructor.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# clang-format leaves what is in a namespace unindented.
_OPENING = re.compile(r"namespace ?([\w:]*) \{")
_DEFINITION = re.compile(r"(?:struct|class|enum class) (\w+)(?: final)? [:{]")


def types_in(path: Path) -> Iterator[str]:
    namespaces: list[str] = []
    for line in path.read_text().splitlines():
        if opening := _OPENING.match(line):
            namespaces.append(opening[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (definition := _DEFINITION.match(line)) and "" not in namespaces:
            yield "::".join([*namespaces, definition[1]])


def main(paths: list[str]) -> str | None:
    files = defaultdict(set)
    for path in paths:
        for name in types_in(Path(path)):
            files[name].add(path)
    twice = [
        f"{name} is defined in {' and '.join(sorted(own))}"
        for name, own in files.items()
        if len(own) > 1
    ]
    return "\n".join(twice) or None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
