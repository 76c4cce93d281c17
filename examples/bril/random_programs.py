"""Random Bril programs that run without failing: any control flow, with calls, memory and unassigned variables."""

import random

VARIABLES = {"int": ["a", "b", "c", "d"], "bool": ["p", "q"], "float": ["x", "y"]}
LITERALS = {
    "int": ["0", "1", "-1", "2", "3", "7", "4000000007"],
    "bool": ["true", "false"],
    "float": ["0.0", "-0.0", "1", "0.1", "1e200"],
}
# The binary opcodes, keyed by the type of the result and the type of both arguments.
BINARY = {
    ("int", "int"): ["add", "sub", "mul"],
    ("bool", "int"): ["eq", "lt", "le", "gt", "ge"],
    ("bool", "bool"): ["and", "or"],
    ("float", "float"): ["fadd", "fsub", "fmul", "fdiv"],
    ("bool", "float"): ["feq", "flt", "fle", "fgt", "fge"],
}


class Generator:
    """Generates one program. Every backward jump and every call spends `fuel`, so the program terminates."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.labels = 0

    def variable(self, kind: str) -> str:
        return self.random.choice(VARIABLES[kind])

    def guarded(self, condition: str, text: str) -> str:
        self.labels += 1
        return f"br {condition} .then{self.labels} .end{self.labels}; .then{self.labels}: {text} .end{self.labels}:"

    def with_fuel(self, text: str) -> str:
        return "fuel: int = sub fuel one; go: bool = gt fuel zero; " + self.guarded("go", text)

    def computation(self) -> str:
        (result, kind), opcodes = self.random.choice(list(BINARY.items()))
        opcode = self.random.choice(opcodes)
        return f"{self.variable(result)}: {result} = {opcode} {self.variable(kind)} {self.variable(kind)};"

    def statement(self) -> str:
        kind = self.random.choice(["int", *VARIABLES])
        u, v = self.variable(kind), self.variable(kind)
        i, j, flag = self.variable("int"), self.variable("int"), self.variable("bool")
        cell = f"at: ptr<int> = ptradd {self.random.choice('mn')} {self.random.choice(['zero', 'one'])};"
        call = f"{i}: int = call @f{self.random.randrange(2)} {j} {i} fuel n;"
        choices = [
            f"{u}: {kind} = const {self.random.choice(LITERALS[kind])};",
            f"{u}: {kind} = id {v};",
            f"t: {kind} = id {u}; {u}: {kind} = id {v}; {v}: {kind} = id t;",
            f"{flag}: bool = not {self.variable('bool')};",
            f"print {u} {i};",
            f"any: {kind} = id {u};",
            "print any;",
            f"{cell} store at {i};",
            f"{cell} {i}: int = load at;",
            "t: ptr<int> = id m; m: ptr<int> = id n; n: ptr<int> = id t;",
            f"t: bool = eq {j} zero; t: bool = not t; " + self.guarded("t", f"{i}: int = div {i} {j};"),
            f"late: int = id {i}; far: ptr<int> = id m; store spare {i}; has_late: bool = const true;",
            self.guarded("has_late", f"t: int = add late one; store far t; {i}: int = load spare;"),
            self.guarded(flag, self.computation()),
            self.with_fuel(call),
        ]
        return self.computation() if self.random.random() < 0.3 else self.random.choice(choices)

    def function(self, name: str) -> str:
        lines = [f"@{name}(a: int, b: int, fuel: int, n: ptr<int>): int {{"]
        lines += ["zero: int = const 0; one: int = const 1; two: int = const 2; has_late: bool = const false;"]
        for kind, names in VARIABLES.items():
            literals = {v: self.random.choice(LITERALS[kind]) for v in names if v not in "ab"}
            lines += [f"{v}: {kind} = const {literal};" for v, literal in literals.items()]
        lines += ["own: ptr<int> = alloc two; m: ptr<int> = id own; store m a; at: ptr<int> = ptradd m one;"]
        lines += ["store at b; spare: ptr<int> = alloc one; any: int = id a; p: bool = lt a b;"]
        if self.random.random() < 0.3:
            lines.append(self.guarded("p", "fuel: int = div fuel two;"))
        count = self.random.randint(1, 7)
        for block in range(count):
            lines += [f".b{block}:", *(self.statement() for _ in range(self.random.randrange(6)))]
            forwards = self.random.randint(block + 1, count)
            backwards = self.with_fuel(f"jmp .b{self.random.randint(0, block)};")
            lines.append(self.random.choice([backwards, f"br {self.variable('bool')} .b{forwards} .b{block + 1};"]))
        lines += [f".b{count}:", "print a b c d p q x y; free own; free spare;"]
        if self.random.random() < 0.3:
            tail = f"c: int = call @{name} b c fuel shared; c: int = add c a; ret c;"
            lines.insert(1, "shared: ptr<int> = id n;")
            lines.append(self.with_fuel(tail))
        unreachable = "late: int = id a; far: ptr<int> = id n;"
        return "\n".join([*lines, f"ret {self.variable('int')};", unreachable, "}\n"])

    def program(self) -> str:
        fuel = self.random.choice(["fuel: int = const 5;", ""])
        main = f"""# ARGS: {self.random.randint(-3, 3)} {self.random.randint(-3, 3)} 6
            @main(a: int, b: int, fuel: int) {{
              one: int = const 1; two: int = const 2; {fuel}
              n: ptr<int> = alloc two; store n a; at: ptr<int> = ptradd n one; store at b;
              a: int = call @f0 a b fuel n; b: int = load at; print a b; free n;
            }}\n"""
        return main + self.function("f0") + self.function("f1")
