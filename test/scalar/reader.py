"""Reads the custom syntax of func, arith, cf, scf, memref and ub, as Graft or MLIR prints it: one op to a line."""

import re

VALUE = re.compile(r"%[\w.$#-]+")
ARGUMENT = re.compile(r"(%[\w.$-]+)\s*:\s*([^,)\s]+)")
OP = re.compile(r"(?:(%[^=]*?) = )?([a-z][\w.]*)(.*)")
FUNCTION = re.compile(r"func\.func (?:\w+ )?@([\w.$]+)\(([^)]*)\)(?: -> (\([^)]*\)|\S+))?")
SUCCESSOR = re.compile(r"(?:(-?\w+): )?(\^\w+)(?:\(([^)]*)\))?")


class Unreadable(Exception):
    pass


class Op:
    """`text` is what follows the name, and `operands` are all the values named in it."""

    __slots__ = ("name", "results", "text", "operands", "regions")

    def __init__(self, name, results, text):
        self.name, self.results, self.text, self.operands, self.regions = name, results, text, VALUE.findall(text), ()

    def types(self):
        """The words after the last colon."""
        return self.text.rpartition(":")[2].replace(",", " ").split()

    def successors(self):
        """For each: the case of a switch, the label, and the values passed."""
        return [(case, label, VALUE.findall(values)) for case, label, values in SUCCESSOR.findall(self.text)]


class Block:
    __slots__ = ("arguments", "ops", "code")

    def __init__(self):
        self.arguments, self.ops, self.code = [], [], None


class Function:
    """`blocks` maps labels to blocks, and is empty for an external function."""

    def __init__(self, line):
        self.name, arguments, results = FUNCTION.match(line).groups()
        self.result_types = re.findall(r"[^\s(),]+", results or "")
        self.entry, self.blocks = Block(), {}
        if line.endswith("{"):
            pairs = ARGUMENT.findall(arguments)
            self.entry.arguments, self.argument_types = [n for n, _ in pairs], [t for _, t in pairs]
            self.blocks[None] = self.entry


def result_names(text):
    if ":" not in text:
        return text.split(", ")
    names = []
    for group in text.split(", "):
        name, _, count = group.partition(":")
        names += [f"{name}#{i}" for i in range(int(count))] if count else [name]
    return names


def read(text):
    """The functions, by name. A region of an scf op is one block."""
    functions, function, block, outer = {}, None, None, []
    lines = (line.partition("//")[0].strip() for line in text.splitlines())
    for line in lines:
        if not line:
            continue
        if function is None:
            if FUNCTION.match(line):
                found = Function(line)
                functions[found.name] = found
                if found.blocks:
                    function, block = found, found.entry
            elif line != "}" and not line.startswith("module"):
                raise Unreadable(line)
        elif line[0] == "}":
            if not outer:
                function = None
            elif line[-1] == "{":
                block = Block()
                outer[-1].ops[-1].regions.append(block)
            else:
                block = outer.pop()
        elif line[0] == "^":
            if not outer:
                block = function.blocks[re.match(r"\^\w+", line)[0]] = Block()
            block.arguments = VALUE.findall(line)
        else:
            if line.startswith("cf.switch"):
                while "]" not in line:
                    line += " " + next(lines, "]")
            match = OP.match(line)
            if not match:
                raise Unreadable(line)
            op = Op(match[2], result_names(match[1]) if match[1] else (), match[3])
            block.ops.append(op)
            if line[-1] == "{":
                outer.append(block)
                block = Block()
                op.regions = [block]
    if function:
        raise Unreadable(f"@{function.name} does not end")
    return functions
