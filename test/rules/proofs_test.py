"""`graft prove`."""

import os
import re
import shutil
import unittest

from commands import HERE, ROOT, RulesTest, graft

# No solver finishes these, which multiply and divide by unknowns. `check_rules` tests them.
UNKNOWN = {"drop-multiples-mod", "of-remainder-div", "of-remainder-mod"}


def verdicts(done):
    lines = [line.split(" ", 2) for line in done.stdout.splitlines()]
    return {name: (verdict, detail) for verdict, name, detail in lines}


def names_in(text, dialect=r"\w+"):
    return re.findall(rf"^rule (\S+): +{dialect}\.", text, re.MULTILINE)


def only(names):
    return [word for name in names for word in ("--rule", name)]


class Proofs(RulesTest):
    def test_the_stock_rules_are_proved(self):
        listed = graft("opt", "--list-rules").stdout
        sizes = names_in(listed, "size")
        loops = re.findall(r'rule\("(.+?)"', (ROOT / "include/graft/loop/simplify.hpp").read_text())
        groups = [
            (["--dialect", "arith"], names_in(listed, "arith")),
            (["--dialect", "size"], [name for name in sizes if name not in UNKNOWN]),
            ([], [f"loop.{name}" for name in loops]),
        ]
        for flags, names in groups:
            found = verdicts(graft("prove", *flags, *only(names), "--timeout", 300))
            self.assertEqual({name: verdict for name, (verdict, _) in found.items()}, dict.fromkeys(names, "proved"))
        self.assertLessEqual(UNKNOWN, set(sizes))
        self.assertLess(len(UNKNOWN), 0.05 * sum(len(names) for _, names in groups))
        self.assertNotIn("refuted", graft("prove", *only(UNKNOWN), "--timeout", 0.3, status=1).stdout)

    def test_arith_holds_at_odd_widths(self):
        self.assertIn("for i2, i3, i7", graft("prove", "--dialect", "arith", "--widths", "2,3,7,1").stdout)

    def test_the_elementwise_rules_of_prim_are_proved(self):
        listed = graft("opt", "--list-rules").stdout
        ops = "(?:add|sub|mul|div|and|or|xor|shl|shr|min|max|neg|not|select)"
        names = set(re.findall(rf"^rule (\S+): prim\.{ops}\(", listed, re.MULTILINE))
        names.remove("div-power-of-two")  # Its twin among the rules of loops is the same rule on the same ops.
        self.assertEqual(len(verdicts(graft("prove", "--dialect", "prim", *only(names)))), 17)

    def test_each_division_rule_of_the_simplifier_has_its_laws(self):
        source = (ROOT / "include/graft/shape/simplifier.hpp").read_text()
        rules = re.findall(r'\{"([\w-]+)", +(?:true|false),', source)
        laws = names_in(graft("opt", "--list-rules").stdout, "size")
        self.assertEqual([rule for rule in rules if f"{rule}-div" in laws], rules)
        self.assertEqual(len(rules), 7)

    def test_wrong_rules_are_refuted(self):
        found = verdicts(graft("prove", HERE / "wrong.rules", status=1))
        self.assertEqual(list(found), names_in((HERE / "wrong.rules").read_text()))
        self.assertGreaterEqual(len(found), 30)
        self.assertEqual({verdict for verdict, _ in found.values()}, {"refuted"})

        only_input = 0x123456789ABCDEF1 * pow(0x2545F4914F6CDD1D, -1, 2**64) % 2**64
        self.assertEqual(int(re.search(r"= (-?\d+)", found["one-input"][1])[1]) % 2**64, only_input)
        self.assertEqual(
            found["add-zero"][1], "at x: f32 = -0.0: the pattern gives 0.0, but the replacement gives -0.0"
        )
        self.assertIn("= nan", found["equal-self"][1])
        self.assertIn(f"= {-(2**63)}:", found["least-number"][1])
        self.assertRegex(found["adds-division"][1], "= 0: .* is undefined")
        self.assertIn("x: i1 = poison", found["select-to-and"][1])

    def test_right_rules_are_proved(self):
        found = verdicts(graft("prove", HERE / "right.rules", HERE / "algebra.rules", "--timeout", 300))
        self.assertEqual(len(found), 23)
        self.assertEqual(found["double"], ("proved", "for i8, i32, i64, i16, index"))

    def test_what_is_not_covered_is_unknown(self):
        rules = """
            rule slow: arith.remui(arith.muli(arith.remui(x, z), arith.remui(y, z)), z)
                    => arith.remui(arith.muli(arith.remui(y, z), arith.remui(arith.remui(x, z), z)), z)
            rule never: arith.addi(x, y) => x when width(x) == 5
            rule views: prim.reshape(prim.reshape(x), shape = c) => prim.reshape(x, shape = c)
            rule opaque: prim.sin(prim.neg(x)) => prim.neg(prim.sin(x))
            rule loosens: arith.addf(x, y) => arith.addf(y, x, fastmath = fastmath<nsz>)
            rule ill-typed: arith.cmpf(oeq, x, y) => x
        """
        found = verdicts(graft("prove", self.saved(rules), "--timeout", 1, status=1))
        self.assertEqual([verdict for verdict, _ in found.values()], ["unknown"] * 6)
        self.assertIn("in time", found["slow"][1])

    def test_a_kept_op_is_tried_with_its_flags(self):
        rule = "rule r: arith.select(z, y @ arith.addi(x, w), arith.addi(x, w)) => y"
        self.assertIn("with overflow<ns", graft("prove", self.saved(rule), status=1).stdout)

    def test_either_solver_is_enough_and_none_is_an_error(self):
        rules = self.saved("rule r: arith.muli(x, 8) => arith.shli(x, 3)\nrule s: arith.cmpi(eq, x, 77777) => 0")
        for solver in "z3", "cvc5":
            (self.folder / solver).mkdir()
            (self.folder / solver / solver).symlink_to(shutil.which(solver))
            done = graft("prove", rules, status=1, env={**os.environ, "PATH": str(self.folder / solver)})
            self.assertEqual([verdict for verdict, _ in verdicts(done).values()], ["proved", "refuted"])
        done = graft("prove", rules, status=1, env={**os.environ, "PATH": ""})
        self.assertEqual(done.stdout, "")
        self.assertIn("apt install z3", done.stderr)

    def test_a_solver_that_errs_proves_and_refutes_nothing(self):
        rules = self.saved("rule r: arith.muli(x, 8) => arith.shli(x, 3)")
        for answer in "sat", '(error \\"x\\")\\nunsat':
            solver = self.saved(f'#!/bin/sh\ncase "$*" in *10000*) echo sat;; *) printf "{answer}\\n";; esac', "z3")
            solver.chmod(0o755)
            done = graft("prove", rules, "--timeout", 1, status=1, env={**os.environ, "PATH": str(self.folder)})
            self.assertEqual(verdicts(done)["r"][0], "unknown")

    def test_a_users_own_command_proves_rules_on_its_ops(self):
        self.assertEqual(len(verdicts(graft("prove", "--dialect", "calc", program="calc_opt"))), 7)
        rules = self.saved("rule a: calc.sub(x, y) => calc.sub(y, x)\nrule b: calc.if(calc.less(x, x), y, z) => z")
        found = verdicts(graft("prove", rules, status=1, program="calc_opt"))
        self.assertEqual(found["a"][0], "refuted")
        self.assertEqual(found["b"], ("unknown", "because 'calc.less' has no `meaning`"))

    def test_mistakes_in_the_command(self):
        self.assertIn("no rule to prove", graft("prove", self.saved("// nothing"), status=1).stderr)
        self.assertIn("no rule named x", graft("prove", "--rule", "x", status=1).stderr)
        self.assertIn("missing.rules", graft("prove", self.folder / "missing.rules", status=1).stderr)
        graft("prove", "--widths", 65, status=2)


unittest.main()
