"""Checks that each public name of the headers has a contract, and that a program in this folder uses it.

The headers are formatted, so a declaration's indentation tells whether it is in a namespace or in a class.
"""

import re
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parent.parent / "include"
NOT_DECLARATIONS = ("template", "requires", "static_assert", "friend", "GRAFT_FIELDS", "using Handle::", "#")


def name_in(text):
    """What the declaration that starts `text` declares, unless that is an operator or is declared elsewhere."""
    text = re.sub(r"\[\[.*?\]\] ?|^GRAFT_STAGE ", "", text)
    if kind := re.match(r"(?:struct|class|enum class|concept|using) ([\w:]+)(.?)", text):
        return None if kind[2] in "<;" or "::" in kind[1] else kind[1]
    head = re.split(r"[({;]| =", re.sub(r"<[^<>]*>", "", re.sub(r"<[^<>]*>", "", text)))[0]
    name = re.search(r"[\w:~]+$", head)
    return name[0] if name and "operator" not in text.split("(")[0] and not re.search("[:~]", name[0]) else None


def declarations(path):
    """Gives (line number, name, is a member, has a contract). A comment covers the lines up to a blank one."""
    lines = path.read_text().split("\n")
    spaces, in_class, commented = [], False, False
    for i, line in enumerate(lines):
        if opened := re.fullmatch(r"namespace ([\w:]*) \{", line):
            spaces.append(opened[1])
        elif re.match(r"\} +// namespace", line) or (line == "}" and lines[i - 2].startswith("namespace")):
            spaces.pop()
        elif not line or line.startswith("//"):
            commented = bool(line)
        elif line in ("};", " private:", " protected:", " public:"):
            in_class = line == " public:"
        elif spaces and "detail" not in "".join(spaces):
            text = " ".join(map(str.strip, lines[i : i + 2]))
            member = in_class and re.match(r"  [\w\[]", line) is not None
            if not (member or re.match(r"[\w\[]", line)) or text.startswith(NOT_DECLARATIONS):
                continue
            if not member:
                in_class = line.startswith("struct") and not line.endswith(";")
            name = name_in(text)
            if name and name != "impl" and not (member and "detail::" in text.split(")")[0].split("{")[0]):
                described = re.search(r"Spec spec\b", " ".join(lines[i : i + 2])) and "Interface" not in lines[i + 1]
                yield i + 1, name, member, commented or "///<" in line or bool(described)


def main():
    code = "".join(path.read_text() for path in HERE.glob("*.[ch]pp"))
    used = set(re.findall(r"\w+", re.sub(r'//.*|"(?:[^"\\\n]|\\.)*"', "", code)))
    faults, count = [], 0
    for path in sorted(INCLUDE.rglob("*.hpp")):
        found = list(declarations(path))
        explained = {name for _, name, _, contract in found if contract} | {"enum_names"}
        count += len(found)
        for line, name, member, _ in found:
            place = f"{path.relative_to(INCLUDE)}:{line}: {name}"
            if not member and name not in explained:
                faults.append(f"{place} has no contract")
            if name not in used:
                faults.append(f"{place} is public, but no program in test/compat uses it")
    print("\n".join(faults) or f"{count} public declarations")
    return 1 if faults or not count else 0


if __name__ == "__main__":
    sys.exit(main())
