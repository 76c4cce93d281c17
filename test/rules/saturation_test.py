"""`-p saturate`."""

import random
import re
import unittest

from arithmetic import width
from commands import HERE, RulesTest, graft, ops_of
from evaluator import Program
from generator import generate
from random_arith import INPUTS, random_function
from refinement import Reference, difference

ALGEBRA = ["--rules", HERE / "algebra.rules"]
SUM = """
func.func @f(%a: i64, %b: i64, %c: i64, %d: i64, %e: i64, %f: i64) -> i64 {
  %0 = arith.muli %a, %b : i64
  %1 = arith.addi %0, %e : i64
  %2 = arith.muli %d, %a : i64
  %3 = arith.addi %1, %2 : i64
  %4 = arith.addi %3, %f : i64
  %5 = arith.muli %a, %c : i64
  %6 = arith.addi %4, %5 : i64
  return %6 : i64
}
"""
# All of these are right. Most make a program larger, or make it defined where it was not.
UNRULY = """
rule distribute: arith.muli(x, arith.addi(y, z)) => arith.addi(arith.muli(x, y), arith.muli(x, z))
rule mul-associate: arith.muli(arith.muli(x, y), z) => arith.muli(x, arith.muli(y, z))
rule xor-associate: arith.xori(arith.xori(x, y), z) => arith.xori(x, arith.xori(y, z))
rule sub-to-add: arith.subi(x, y) => arith.addi(x, arith.muli(y, -1))
rule to-shift: arith.muli(x, c) => arith.shli(x, log2(c)) when is_power_of_two(c)
rule from-shift: arith.shli(x, c) => arith.muli(x, 1 << c)
rule carries: arith.addi(x, y) => arith.addi(arith.andi(x, y), arith.ori(x, y))
rule sink-add: arith.addi(arith.select(z, x, y), w) => arith.select(z, arith.addi(x, w), arith.addi(y, w))
"""


def partial_function(generator, index):
    """Dense in divisions, shifts, flags and poison, on few values, so that patterns meet."""
    values, lines = ["%a", "%b"], [f"%c{n + 1} = arith.constant {n} : i8" for n in (-1, 0, 1, 2, 9)]
    lines.append("%p = ub.poison : i8")
    ops = ["divsi", "divui", "remsi", "shli", "shrsi", "shrui", "addi", "addi", "subi", "muli", "muli", "select"]
    for i in range(generator.randint(2, 7)):
        pool = [*values[-3:] * 3, "%c0", "%c1", "%c2", "%c3", "%c10", "%p"]
        op, x = generator.choice(ops), generator.choice(pool)
        y = generator.choice([x, generator.choice(pool), generator.choice(pool)])
        flags = generator.choice(["", " overflow<nsw>", " overflow<nuw>"]) if op in ("addi", "subi", "muli") else ""
        lines.append(f"%v{i} = arith.{op} {'%t, ' * (op == 'select')}{x}, {y}{flags} : i8")
        values.append(f"%v{i}")
    head = f"func.func @f{index}(%a: i8, %b: i8, %t: i1) -> (i8, i8, i8, i8) {{"
    last = f"return {values[-1]}, {generator.choice(values)}, %c1, %c2 : i8, i8, i8, i8"
    return "\n".join([head, *lines, last, "}"])


class Saturation(RulesTest):
    def test_associativity_and_factoring_leave_one_multiply(self):
        for pipeline in "saturate{stock=false}", "saturate":
            result = graft("opt", *ALGEBRA, "-p", pipeline, text=SUM).stdout
            self.assertEqual(sorted(ops_of(result)), ["addi"] * 4 + ["muli"])
            inputs = [3, 5, 7, 11, 13, 17]
            self.assertFalse(difference(Program(SUM).run(inputs, name="f"), Program(result).run(inputs, name="f")))

    def test_the_rules_behind_a_result_are_named_and_no_others(self):
        rules = self.saved(UNRULY)
        done = graft("opt", *ALGEBRA, "--rules", rules, "-p", "saturate{stock=false explain nodes=3000}", text=SUM)
        [chain] = re.findall(r"<stdin>:9:8: remark: 'saturate' rewrites 'arith.addi' by (.*)", done.stderr)
        self.assertEqual(set(chain.split(", ")), {"associate", "factor"})

    def test_budgets_stop_it(self):
        for options in "rounds=1", "nodes=14":
            done = graft("opt", *ALGEBRA, "-p", f"saturate{{{options}}}", "--stats", text=SUM)
            self.assertIn("stopped early 1", done.stderr)
            self.assertEqual(ops_of(done.stdout).count("muli"), 3)

    def test_a_shared_op_is_paid_for_once(self):
        shared = SUM.replace("-> i64", "-> (i64, i64, i64, i64)").replace(
            "%6 : i64", "%6, %0, %2, %5 : i64, i64, i64, i64"
        )
        self.assertEqual(graft("opt", *ALGEBRA, "-p", "saturate", text=shared).stdout, graft("opt", text=shared).stdout)

    def test_it_strengthens_and_folds(self):
        text = """func.func @f(%a: i32) -> (i32, i32) {
          %2 = arith.constant 2 : i32
          %4 = arith.addi %2, %2 : i32
          %m = arith.muli %a, %4 : i32
          %r = arith.muli %m, %2 : i32
          %one = arith.divsi %a, %a : i32
          %s = arith.muli %one, %a : i32
          return %r, %s : i32, i32
        }"""
        result = graft("opt", "--rules", self.saved(UNRULY), "-p", "saturate", text=text).stdout
        self.assertRegex(result, r"constant 3 : i32\s+%2 = arith.shli %0, %1 : i32\s+return %2, %0 :")

    def check_functions(self, text, inputs):
        done = graft("opt", *ALGEBRA, "--rules", self.saved(UNRULY), "-p", "saturate{nodes=300}", text=text)
        before, after = Program(text), Program(done.stdout)
        for name, function in before.functions.items():
            for each in inputs:
                arguments = [x % 2 ** width(kind) for x, kind in zip(each, function.argument_types, strict=True)]
                if (wanted := before.run(arguments, name=name)).binding():
                    self.assertFalse(difference(wanted, after.run(arguments, name=name)), (name, arguments))
        self.assertLess(len(ops_of(done.stdout)), 0.9 * len(ops_of(graft("opt", "-p", "cse", text=text).stdout)))

    def test_the_rules_of_these_tests_are_right(self):
        graft("prove", self.saved(UNRULY))

    def test_random_arithmetic_keeps_its_results(self):
        generator = random.Random(3)
        self.check_functions("\n".join(random_function(generator, i) for i in range(600)), INPUTS)

    def test_nothing_becomes_less_defined(self):
        generator = random.Random(4)
        text = "\n".join(partial_function(generator, i) for i in range(1500))
        self.check_functions(text, [(0, 1, 0), (1, 0, 1), (-1, -128, 0), (127, 9, 1), (3, 5, 0)])

    def test_random_programs_keep_their_results(self):
        programs = [generate(seed, 4) for seed in range(60)]
        joined = "// -----\n".join(text for text, _ in programs)
        flags = [*ALGEBRA, "--rules", self.saved(UNRULY), "--split-input-file", "-p", "mem2reg,saturate{nodes=500}"]
        results = re.split(r"^// -----\n", graft("opt", *flags, text=joined).stdout, flags=re.MULTILINE)
        for seed, ((text, inputs), result) in enumerate(zip(programs, results, strict=True)):
            self.assertFalse(Reference(Program(text), inputs).objection(Program(result)), seed)


unittest.main()
