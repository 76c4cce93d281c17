"""Compares programs' output before and after optimisation, and tries bad input.

test_bril.py BRIL_OPT [COUNT] runs those in programs/, and COUNT random ones.
"""

import re
import subprocess
import sys
import unittest
from pathlib import Path

from interpreter import BrilError, run
from random_programs import Generator

BRIL_OPT = sys.argv[1]
RANDOM_PROGRAMS = int(sys.argv[2]) if len(sys.argv) > 2 else 12
PROGRAMS = Path(__file__).parent / "programs"

MISTAKES = {
    "": "1:1: error: there is no function '@main'",
    "main {}": "1:1: error: expected a function, such as '@main'",
    "@main {": "1:8: error: expected an instruction, a label or '}'",
    "@main { nop }": "1:13: error: expected ';'",
    "@main { $ }": "1:9: error: unexpected character",
    "@main {} @main {}": "1:10: error: '@main' is defined twice",
    "@main(a: list) {}": "1:10: error: expected a type",
    "@main(a: " + "ptr<" * 10_000: "1:410: error: the type is nested too deeply",
    "@main { x = const; }": "1:18: error: expected a literal",
    "@main { x = const -; }": "1:19: error: expected a number or a label",
    "@main { x = const 'ab'; }": "1:19: error: expected one character between quotes",
    "@main { halt; }": "1:9: error: unknown opcode 'halt'",
    "@main { print x; }": "1:15: error: 'x' is never assigned",
    "@main { jmp; }": "1:9: error: 'jmp' lacks a label",
    "@main { jmp .a; }": "1:13: error: there is no label '.a'",
    "@main { call @f; }": "1:14: error: there is no function '@f'",
    "@main { x: int = call @main; }": "1:23: error: '@main' has no result",
    "@main(a: int) { a = add a; }": "1:21: error: 'add' takes 2 arguments",
    "@main(a: int) { a = load a; }": "1:26: error: 'a' is int, but 'load' needs ptr<int>",
    "@main(a: int) { a = alloc a; }": "1:21: error: 'alloc' needs a destination with a pointer type",
    "@main {} @f(a: int) { ret a; }": "1:23: error: '@f' has no result type",
}


def bril_opt(text: str, *arguments: str) -> tuple[int, str, str]:
    done = subprocess.run([BRIL_OPT, *arguments], input=text.encode(), capture_output=True, timeout=60)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def large_integers(text: str) -> set[str]:
    return {number for number in re.findall(r"const ([-+]?\d+);", text) if abs(int(number)) > 2**53}


class BrilTest(unittest.TestCase):
    def check(self, text: str) -> str:
        status, optimized, errors = bril_opt(text)
        self.assertEqual((status, errors), (0, ""))
        self.assertEqual(run(optimized)[0], run(text)[0])
        self.assertLessEqual(large_integers(optimized), large_integers(text))
        self.assertNotRegex(optimized, r"const -?(inf|nan)")
        return optimized

    def test_programs(self) -> None:
        for path in sorted(PROGRAMS.glob("*.bril")):
            with self.subTest(path.name):
                self.check(path.read_text(encoding="utf-8"))

    def test_random_programs(self) -> None:
        for seed in range(RANDOM_PROGRAMS):
            with self.subTest(seed=seed):
                self.check(Generator(seed).program())

    def test_variable_assigned_after_all(self) -> None:
        self.check((PROGRAMS / "undefined.bril").read_text().replace("ARGS: 0", "ARGS: 1"))

    def test_line_ends(self) -> None:
        text = (PROGRAMS / "lost_copy.bril").read_text()
        for end in ("\r\n", "\r"):
            self.assertEqual(self.check("\ufeff" + text.replace("\n", end)), bril_opt(text)[1])

    def test_loop_needs_no_copy_or_jump(self) -> None:
        text = """@main(n: int) { i = const 0;
                  .test: more = lt i n; br more .body .end;
                  .body: print i; one = const 1; next = add i one; i = id next; jmp .test;
                  .end: }"""
        short, long = (run(self.check(f"# ARGS: {trips}\n{text}"))[1] for trips in (10, 11))
        self.assertEqual(long - short, len(["print", "add", "lt", "br"]))

    def test_ir(self) -> None:
        self.assertIn("bril.br", bril_opt("", "--ir", str(PROGRAMS / "swap.bril"))[1])

    def test_mistakes(self) -> None:
        for text, message in MISTAKES.items():
            with self.subTest(text[:40]):
                status, output, errors = bril_opt(text)
                self.assertEqual((status, output, errors.splitlines()[0]), (1, "", "<stdin>:" + message))

    def test_caret(self) -> None:
        errors = bril_opt("@main(b: bool) {\r\n  x = add b b;\r\n}", "-")[2]
        self.assertEqual(errors, "<stdin>:2:11: error: 'b' is bool, but 'add' needs int\n  x = add b b;\n          ^\n")

    def test_unreadable_file(self) -> None:
        for path in (PROGRAMS, PROGRAMS / "missing.bril"):
            self.assertEqual(bril_opt("", str(path)), (1, "", f"{path}: error: cannot read the file\n"))

    def test_interpreter_is_strict(self) -> None:
        for body in ("y = id x; x = const 1;", "", "y = load p; free p;", "free p; free p;", "free p; y = not n;"):
            with self.subTest(body), self.assertRaises(BrilError):
                run(f"@main {{ n = const 1; p: ptr<int> = alloc n; {body} }}")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
