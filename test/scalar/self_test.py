"""Checks the checker: the evaluator's corner cases, and that random programs expose deliberately wrong rewrites."""

import math
import re
import unittest

from evaluator import Program
from generator import generate
from refinement import Reference, refines

MUTATIONS = {
    "a bound is off by one": (r"cmpi slt", "cmpi sle"),
    "a comparison loses its sign": (r"cmpi sgt", "cmpi ugt"),
    "an extension loses its sign": (r"arith\.extsi", "arith.extui"),
    "a division rounds down": (r"arith\.divsi (\S+ \S+) :", r"arith.floordivsi \1 :"),
    "a flag is made up": (r"(arith\.addi \S+ \S+) :", r"\1 overflow<nsw> :"),
    "NaN is forgotten": (r"cmpf u(lt|gt|le|ge|eq)", r"cmpf o\1"),
    "a zero loses its sign": (r"constant -0\.0", "constant 0.0"),
    "stores to arguments are dropped": (r"memref\.store \S+ %v2\[.*", ""),
    "an assertion is dropped": (r"cf\.assert.*", ""),
    "a load reads the other argument": (r"(memref\.load )%v1\[", r"\1%v2["),
    "a loop loses its sign": (r"scf\.for unsigned", "scf.for"),
    "a division is speculated": (r"(.*scf\.if.*\n)(.*arith\.(div|rem)ui.*\n)(?=.*scf\.yield)", r"\2\1"),
    "a select becomes logic": (
        r"(.*) = arith.select (\S+), (\S+), (\S+) : i1\n",
        r"%yes = arith.andi \2, \3 : i1\n%all = arith.constant true\n%not = arith.xori \2, %all : i1\n"
        r"%no = arith.andi %not, \4 : i1\n\1 = arith.ori %yes, %no : i1\n",
    ),
}


def evaluate(body, type, *arguments):
    head = f"func.func @main(%a: {type}, %b: {type}) {{"
    outcome = Program(f"{head}\n{body}\nreturn %r : {type}\n}}").run(arguments)
    return outcome.results[0] if outcome.binding() else outcome.end


class SelfTest(unittest.TestCase):
    def test_arithmetic(self):
        for op, type, a, b, expected in [
            ("addi %a, %b overflow<nuw>", "i8", 127, 1, 128),
            ("addi %a, %b overflow<nsw>", "i8", 127, 1, None),
            ("shli %a, %b", "i8", 0, 8, None),
            ("shli %a, %b overflow<nsw>", "i8", 64, 1, None),
            ("shrsi %a, %b exact", "i8", 3, 1, None),
            ("andi %a, %b", "i8", None, 0, None),
            ("divsi %a, %b", "i8", 249, 2, 253),
            ("remsi %a, %b", "i8", 249, 2, 255),
            ("floordivsi %a, %b", "i8", 249, 2, 252),
            ("divsi %a, %b", "i8", 128, 255, "undefined"),
            ("divui %a, %b", "i8", 1, None, "undefined"),
            ("addf %a, %b", "f32", 2.0**24, 1.0, 2.0**24),
            ("divf %a, %b", "f64", 1.0, -0.0, -math.inf),
            ("minimumf %a, %b", "f64", 0.0, -0.0, -0.0),
            ("maxnumf %a, %b", "f64", math.nan, 1.0, 1.0),
        ]:
            self.assertEqual(repr(evaluate(f"%r = arith.{op} : {type}", type, a, b)), repr(expected), op)

    def test_memory_and_control(self):
        allocation, load = "%m = memref.alloc() : memref<2xindex>\n", "%r = memref.load %m[%a] : memref<2xindex>"
        self.assertIsNone(evaluate(allocation + load, "index", 1, 0))
        self.assertEqual(evaluate(allocation + load, "index", 2, 0), "undefined")
        freed = allocation + "memref.dealloc %m : memref<2xindex>\n"
        self.assertEqual(evaluate(freed + load, "index", 1, 0), "undefined")
        loop = "cf.br ^x\n^x:\ncf.cond_br %a, ^x, ^y(%b : i1)\n^y(%r: i1):"
        self.assertEqual([evaluate(loop, "i1", a, 1) for a in (0, 1, None)], [1, "limit", "undefined"])

    def test_refinement(self):
        self.assertTrue(refines([None, math.nan], [3, -math.nan]))
        self.assertFalse(refines(3, None) or refines(0.0, -0.0) or refines([1], [1, 1]))

    def test_wrong_rewrites_are_caught(self):
        missed = dict(MUTATIONS)
        for seed in range(500):
            text, inputs = generate(seed)
            reference = Reference(Program(text), inputs)
            self.assertIsNone(reference.objection(Program(text)))
            for name, (pattern, replacement) in list(missed.items()):
                mutant = re.sub(pattern, replacement, text)
                if mutant != text and reference.objection(Program(mutant)):
                    del missed[name]
            if not missed:
                break
        self.assertEqual(list(missed), [])


if __name__ == "__main__":
    unittest.main()
