"""Runs programs by the semantics of MLIR, with poison and undefined behaviour. It shares nothing with Graft.

Each op becomes a closure over the frame, a dict from names to values, when its block first runs. A terminator's
closure gives the next block, or None when control leaves the region, and the values that it passes.

An external function records its arguments, then overwrites each memref among them. One whose name starts with `keep`
remembers its memrefs, and `@poke` is treated as if it were given all those. What they write and return depends only
on how many calls came before, so it stays the same when poison becomes a value.
"""

import math
import re
import sys
from dataclasses import dataclass, field

import arithmetic
from arithmetic import Undefined, signed, width
from reader import Unreadable, read

sys.setrecursionlimit(20_000)
WORD = re.compile(r"(?<![%\w.$#-])[a-z]+")
TERMINATORS = {"cf.br", "cf.cond_br", "cf.switch", "return", "func.return", "scf.yield", "scf.condition",
               "ub.unreachable"}


class OutOfSteps(Exception):
    pass


class FailedAssertion(Exception):
    pass


def shape_of(type):
    *sizes, element = re.fullmatch(r"memref<(.*)>", type)[1].replace("index", "INDEX").split("x")
    return sizes, element.lower()


class Buffer:
    """`cells` is None once it has been freed."""

    def __init__(self, sizes, element, on_heap=False):
        self.sizes, self.element, self.on_heap, self.cells = sizes, element, on_heap, [None] * math.prod(sizes)


def cells_of(buffer):
    if buffer is None or buffer.cells is None:
        raise Undefined("use of a memref that is poison or has been freed")
    return buffer.cells


def offset(buffer, indices, frame):
    at = 0
    for size, name in zip(buffer.sizes, indices, strict=True):
        index = frame[name]
        if index is None or index >= size:
            raise Undefined(f"index {index} is out of bounds")
        at = at * size + index
    return at


def defined(value, user):
    if value is None:
        raise Undefined(f"{user} on poison")
    return value


def arbitrary(number, type):
    value = (number * 2654435761 >> 9) % 23 - 7
    return value / 2 if type in arithmetic.FLOATS else value % (1 << width(type))


@dataclass
class Outcome:
    """`end` is "return", "assertion", "undefined" or "limit". Results and memory count only after a return."""

    end: str = "return"
    message: str = ""
    trace: list = field(default_factory=list)
    results: list = field(default_factory=list)
    memory: list = field(default_factory=list)

    def binding(self):
        """Whether an optimised program has to do the same."""
        return self.end in ("return", "assertion")


class Program:
    def __init__(self, text):
        self.functions = read(text)

    def run(self, arguments, steps=5000, name="main"):
        """A memref argument is a list, which is not changed. The same list twice makes two arguments alias."""
        if name not in self.functions:
            raise Unreadable(f"there is no @{name}")
        function, buffers, values, outcome = self.functions[name], {}, [], Outcome()
        for value, type in zip(arguments, function.argument_types, strict=True):
            if isinstance(value, list):
                buffer = buffers.setdefault(id(value), Buffer([len(value)], shape_of(type)[1]))
                buffer.cells, value = list(value), buffer
            values.append(value)
        self.steps, self.trace, self.kept, self.stack = steps, outcome.trace, [], []
        try:
            outcome.results = self.call(function, values)
            outcome.memory = [buffer.cells for buffer in buffers.values()]
        except FailedAssertion as error:
            outcome.end, outcome.message = "assertion", str(error)
        except Undefined as error:
            outcome.end, outcome.message = "undefined", str(error)
        except (OutOfSteps, RecursionError):
            outcome.end = "limit"
        except KeyError as error:
            raise Unreadable(f"{error} is not defined") from error
        return outcome

    def call(self, function, values):
        if not function.blocks:
            return self.call_external(function, values)
        frame, block, height = {}, function.entry, len(self.stack)
        while block:
            block, values = self.execute(function, block, frame, block.arguments, values)
        while len(self.stack) > height:
            self.stack.pop().cells = None
        return values

    def call_external(self, function, values):
        values = self.kept if function.name == "poke" else values
        self.trace.append([function.name, *(list(cells_of(v)) if isinstance(v, Buffer) else v for v in values)])
        number = 31 * len(self.trace)
        for buffer in [value for value in values if isinstance(value, Buffer)]:
            buffer.cells = [arbitrary(number + i, buffer.element) for i in range(len(buffer.cells))]
            if function.name.startswith("keep"):
                self.kept = [*self.kept, buffer]
        return [arbitrary(number - i, type) for i, type in enumerate(function.result_types)]

    def execute(self, function, block, frame, names, values):
        if block.code is None:
            code = [self.compile(function, op) for op in block.ops]
            ends = block.ops and block.ops[-1].name in TERMINATORS
            block.code = (code[:-1], code[-1]) if ends else (code, lambda frame: (None, []))
        code, terminator = block.code
        self.steps -= len(code) + 1
        if self.steps < 0:
            raise OutOfSteps
        if names or values:
            frame.update(zip(names, values, strict=True))
        for step in code:
            step(frame)
        return terminator(frame)

    def compile(self, function, op):
        try:
            if op.name in COMPILERS:
                return COMPILERS[op.name](self, function, op)
            return compile_arithmetic(op)
        except (KeyError, IndexError, ValueError) as error:
            raise Unreadable(op.name + op.text) from error


COMPILERS = {}


def compiles(*names):
    def register(function):
        COMPILERS.update(dict.fromkeys(names, function))
        return function

    return register


def compile_arithmetic(op):
    name, flags = op.name.removeprefix("arith."), tuple(WORD.findall(op.text.rpartition(":")[0]))
    function = arithmetic.meaning(name, flags, tuple(op.types()))
    x, y, result = op.operands[0], op.operands[-1], op.results[0]

    def unary(frame):
        a = frame[x]
        frame[result] = None if a is None else function(a)

    def binary(frame):
        a, b = frame[x], frame[y]
        frame[result] = None if a is None or b is None else function(a, b)

    def divide(frame):
        frame[result] = function(frame[x], frame[y])

    def extended(frame):
        a, b = frame[x], frame[y]
        frame[result], frame[op.results[1]] = (None, None) if a is None or b is None else function(a, b)

    if name in arithmetic.DIVISIONS:
        return divide
    return unary if len(op.operands) == 1 else binary if len(op.results) == 1 else extended


@compiles("arith.constant", "ub.poison")
def compile_constant(program, function, op):
    words, result = op.text.split(), op.results[0]
    value = None if op.name == "ub.poison" else arithmetic.literal(words[0], words[-1])

    def step(frame):
        frame[result] = value

    return step


@compiles("arith.select")
def compile_select(program, function, op):
    condition, yes, no = op.operands

    def step(frame):
        flag = frame[condition]
        frame[op.results[0]] = None if flag is None else frame[yes if flag else no]

    return step


@compiles("memref.alloca", "memref.alloc")
def compile_allocation(program, function, op):
    sizes, element = shape_of(op.types()[0])

    def step(frame):
        dynamic = (defined(frame[name], op.name) for name in op.operands)
        actual = [next(dynamic) if size == "?" else int(size) for size in sizes]
        if math.prod(actual) > 1 << 20:
            raise Undefined(f"an allocation of {actual}")
        buffer = frame[op.results[0]] = Buffer(actual, element, op.name == "memref.alloc")
        if not buffer.on_heap:
            program.stack.append(buffer)

    return step


@compiles("memref.dealloc")
def compile_dealloc(program, function, op):
    def step(frame):
        buffer = frame[op.operands[0]]
        cells_of(buffer)
        if not buffer.on_heap:
            raise Undefined("dealloc of what alloc did not give")
        buffer.cells = None

    return step


@compiles("memref.load")
def compile_load(program, function, op):
    memref, *indices = op.operands

    def step(frame):
        buffer = frame[memref]
        frame[op.results[0]] = cells_of(buffer)[offset(buffer, indices, frame) if indices else 0]

    return step


@compiles("memref.store")
def compile_store(program, function, op):
    value, memref, *indices = op.operands

    def step(frame):
        buffer = frame[memref]
        cells_of(buffer)[offset(buffer, indices, frame) if indices else 0] = frame[value]

    return step


@compiles("call", "func.call")
def compile_call(program, function, op):
    callee = program.functions[re.search(r"@([\w.$]+)", op.text)[1]]
    return lambda frame: frame.update(
        zip(op.results, program.call(callee, [frame[name] for name in op.operands]), strict=True)
    )


@compiles("return", "func.return", "scf.yield", "scf.condition")
def compile_return(program, function, op):
    return lambda frame: (None, [frame[name] for name in op.operands])


@compiles("ub.unreachable")
def compile_unreachable(program, function, op):
    def step(frame):
        raise Undefined("ub.unreachable")

    return step


@compiles("cf.assert")
def compile_assert(program, function, op):
    def step(frame):
        if not defined(frame[op.operands[0]], op.name):
            raise FailedAssertion(op.text.partition(",")[2].strip())

    return step


@compiles("cf.br", "cf.cond_br", "cf.switch")
def compile_branch(program, function, op):
    successors = op.successors()
    edges = [(function.blocks[label], values) for _, label, values in successors]
    if op.name == "cf.br":
        return lambda frame: (edges[0][0], [frame[name] for name in edges[0][1]])
    if op.name == "cf.cond_br":
        cases = {0: edges[1]}
    else:
        type = re.search(r": (\w+)", op.text)[1]
        cases = {arithmetic.literal(case[0], type): edge for case, edge in zip(successors[1:], edges[1:], strict=True)}

    def step(frame):
        block, values = cases.get(defined(frame[op.operands[0]], op.name), edges[0])
        return block, [frame[name] for name in values]

    return step


@compiles("scf.if")
def compile_if(program, function, op):
    def step(frame):
        side = 1 - defined(frame[op.operands[0]], op.name)
        if side < len(op.regions):
            frame.update(zip(op.results, program.execute(function, op.regions[side], frame, (), ())[1], strict=True))

    return step


@compiles("scf.for")
def compile_for(program, function, op):
    """A counter that overflows is taken as undefined, because MLIR's folders and its lowering disagree on it."""
    names, initial = [op.operands[0], *op.operands[4::2]], op.operands[5::2]
    typed, unsigned = re.search(r":\s*(\w+)\s*{$", op.text), op.text.split()[0] == "unsigned"
    bits = width(typed[1]) if typed else 64

    def step(frame):
        bounds = [defined(frame[name], op.name) for name in op.operands[1:4]]
        low, high, stride = bounds if unsigned else [signed(bound, bits) for bound in bounds]
        if stride <= 0:
            raise Undefined("the step of scf.for is not positive")
        values = [frame[name] for name in initial]
        for counter in range(low, high, stride):
            values = program.execute(function, op.regions[0], frame, names, [counter % (1 << bits), *values])[1]
            if counter + stride >= 1 << (bits if unsigned else bits - 1):
                raise Undefined("the counter of scf.for overflows")
        frame.update(zip(op.results, values, strict=True))

    return step


@compiles("scf.while")
def compile_while(program, function, op):
    before, after = op.regions
    names = op.operands[::2]

    def step(frame):
        values = [frame[name] for name in op.operands[1::2]]
        while True:
            again, *values = program.execute(function, before, frame, names, values)[1]
            if not defined(again, "scf.condition"):
                break
            values = program.execute(function, after, frame, after.arguments, values)[1]
        frame.update(zip(op.results, values, strict=True))

    return step
