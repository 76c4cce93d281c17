"""Files of rules: how they are read, and what they do."""

import random
import re
import unittest

from commands import BUILD, HERE, ROOT, RulesTest, graft, ops_of
from random_arith import random_function

MISTAKES = [
    ("rule a: arith.muly(x, 1) => x", 9, "unknown op 'arith.muly'"),
    ("rule a: arith.muli(x) => x", 9, "too few arguments: write arith.muli(lhs, rhs)"),
    ("rule a: arith.muli(x, y, z) => x", 26, "too many arguments"),
    ("rule a: arith.muli(x, 1) => y", 29, "does not bind 'y'"),
    ("rule a: arith.muli(x, c) => x when c1 == 1", 36, "does not bind 'c1'"),
    ("rule a: arith.muli(x, _) => _", 29, "only in a pattern"),
    ("rule a: arith.muli(x, y) => x when y == 1", 36, "this is a value"),
    ("rule a: arith.muli(x, c + 1) => x", 25, "a pattern cannot compute"),
    ("rule a: arith.muli(x, 1 / 0) => x", 23, "cannot be computed"),
    ("rule a: arith.cmpi(equal, x, x) => 1", 20, "expected one of eq, ne"),
    ("rule a: arith.cmpi(c, x, c) => 1", 26, "'c' stands for a number here"),
    ("rule a: arith.muli(x, 99999999999999999999) => x", 23, "out of range"),
    ("rule a: arith.muli(x, -9223372036854775809) => x", 23, "out of range"),
    ("rule a: arith.muli(x, 010) => x", 23, "octal"),
    ("rule a: arith.muli(x, c) => x when odd(c)", 36, "unknown function 'odd'"),
    ("rule a: arith.muli(x, c) => x when log2(c, c)", 44, "takes 1 argument"),
    ("rule a: arith.muli(x, 1) -> x", 26, "expected '=>'"),
    ("rule a: arith.muli(x, 1) => x x", 31, "expected 'when', or the next 'rule'"),
    ("rule a: x => x", 9, "must be an op"),
    ("rule first: arith.muli(x, 1) => x", 6, "already a rule named first"),
    ("rule a: arith.muli(x: int, 1) => x", 23, "unknown type 'int'"),
    ("rule a: prim.neg(x) => prim.cast(x)", 24, "needs its attribute 'to'"),
    ("rule a: prim.cast(x, too = f32) => x", 22, "no attribute 'too'"),
    ("rule a: prim.cast(x, to = c) => prim.reshape(x, shape = c)", 57, "attribute of another type"),
    ("rule a: arith.mulsi_extended(x, 1) => x", 39, "has 2 results, but this gives 1"),
    ("rule a: arith.muli(x, 1) => func.return([x])", 29, "terminator"),
    ("rule a: arith.muli(x, 1) => scf.if(x)", 29, "cannot build 'scf.if'"),
    ("arith.muli(x, 1) => x", 1, "expected 'when', or the next 'rule'"),
]


def function(body, arguments="%a: i32, %b: i32", results="i32"):
    return f"func.func @f({arguments}) -> ({results}) {{\n{body}\n}}\n"


def times(constant, kind="i32"):
    body = f"%c = arith.constant {constant} : {kind}\n%r = arith.muli %c, %a : {kind}\nreturn %r : {kind}"
    return function(body, f"%a: {kind}", kind)


class Text(RulesTest):
    def applied(self, rules, text, *flags, **options):
        return graft("opt", "--rules", self.saved(rules), "-p", "apply-rules", *flags, text=text, **options).stdout

    def test_a_mistake_has_its_line_column_and_caret(self):
        for line, column, message in MISTAKES:
            with self.subTest(line):
                path = self.saved(f"// A comment.\nrule first: arith.addi(x, 0) => x\n{line}\n")
                first, shown, caret = graft("opt", "--rules", path, status=1).stderr.splitlines()
                self.assertTrue(first.startswith(f"{path}:3:{column}: error: "), first)
                self.assertIn(message, first)
                self.assertEqual((shown, caret), (line, " " * (column - 1) + "^"))

    def test_files_read_alike_however_they_were_saved(self):
        clean = (HERE / "right.rules").read_text()
        wanted = graft("opt", "--list-rules", "--rules", HERE / "right.rules").stdout
        variants = [clean.replace("\n", "\r\n"), clean.replace("\n", "\r"), "\ufeff" + clean, clean.rstrip()]
        variants += [
            clean.replace(" ", "\t"),
            clean.replace(" => ", " // größer\n  =>\n"),
            re.sub(r"//.*\n|\n", " ", clean),
        ]
        for content in [*variants, b"// caf\xe9\n" + clean.encode(), wanted]:
            self.assertEqual(graft("opt", "--list-rules", "--rules", self.saved(content)).stdout, wanted)
        for ending in "\r\n", "\r":
            path = self.saved(f"\ufeff{ending}{ending}rule a: b.c(x) => x{ending}")
            self.assertIn(":3:9: error", graft("opt", "--rules", path, status=1).stderr)
        self.assertIn("UTF-16", graft("opt", "--rules", self.saved(clean.encode("utf-16")), status=1).stderr)

    def test_nesting_is_limited(self):
        many = 100_000
        for rule in [
            "arith.negf(" * many + "x" + ")" * many + " => x",
            "arith.muli(x, c) => x when " + "(" * many + "c" + ")" * many,
            "arith.muli(x, c) => x when " + "!" * many + "c",
            "arith.muli(x, c) => x when c" + " + c" * many,
            "arith.muli(" + "y @ " * many + "x, c) => x",
            "prim.concat([" + "x, " * many + "x]) => x",
        ]:
            self.assertIn("at most", graft("opt", "--rules", self.saved("rule a: " + rule), status=1).stderr)
        deep = "rule a: " + "arith.addi(" * 60 + "x" + ", _)" * 59 + ", 12345) => x"
        chain = [f"%v{i + 2} = arith.addi %v{i}, %v{i + 1} : i32" for i in range(200)]
        self.applied(deep, function("\n".join([*chain, "return %v201 : i32"]), "%v0: i32, %v1: i32"))

    def test_constants_wrap_in_the_matched_type_and_divide_as_in_c(self):
        for rule, constant, kind, wanted in [
            ("c * 2 when c * 2 < 0", 100, "i8", -56),
            ("c * 2 when c * 2 < 0", 100, "i32", None),
            ("c / 2 * 10 + c % 2", -7, "i32", -31),
            ("floor_div(c, 2)", -7, "i32", -4),
            ("c < 200 ? 5 : 6", 100, "i8", 5),
            ("unsigned(c) >> 1", -2, "i8", 127),
            ("1 << c | 1", 4, "i32", 17),
            ("1 << c", 40, "i32", None),
            ("10 / (c - 3)", 3, "i32", None),
            ("7 when c == 3 || 10 / (c - 3) == 1", 3, "i32", 7),
            ("c * 0.5", 6, "i32", 3),
            ("c * 0.5", 7, "i32", None),
        ]:
            with self.subTest(rule):
                result = self.applied(f"rule a: arith.muli(x, c) => {rule}", times(constant, kind))
                self.assertIn("arith.muli" if wanted is None else f"constant {wanted} : {kind}\n  return", result)

    def test_a_type_that_is_no_number_has_no_width(self):
        for kind, wanted in ("i1", "xori"), ("i128", "addi"), ("vector<4xi32>", "addi"):
            text = function(f"%r = arith.addi %a, %a : {kind}\nreturn %r : {kind}", f"%a: {kind}", kind)
            for condition in "width(x) <= 1", "!is_float(x) && greatest(x) <= 1":
                rule = f"rule a: arith.addi(x, y) => arith.xori(x, y) when {condition}"
                self.assertEqual(ops_of(self.applied(rule, text, "--allow-unregistered")), [wanted])

    def test_numbers_match_exactly(self):
        for literal, constant, matches in [
            ("1e18", 10**18, True),
            ("1e18", 10**18 + 7, False),
            ("0xFFFFFFFFFFFFFFFF", -1, False),
            ("-9223372036854775808", -(2**63), True),
            ("9223372036854775808", -(2**63), False),
        ]:
            result = self.applied(f"rule a: arith.muli(x, {literal}) => x", times(constant, "i64"))
            self.assertEqual("muli" not in result, matches, (literal, constant))
        for element, value, matches in ("ui64", 2**64 - 1, True), ("i8", -1, False), ("f32", -1.0, False):
            kind = f"tensor<{element}>"
            splat = f"%c = prim.splat {{value = {value} : {element}, shape = []}} : {kind}"
            text = function(f"{splat}\n%r = prim.min %a, %c : {kind}\nreturn %r : {kind}", f"%a: {kind}", kind)
            self.assertEqual("min" not in self.applied(f"rule a: prim.min(x, {2**64 - 1}) => x", text), matches)
        rules = ["--rules", self.saved("rule a: arith.subi(c, arith.fptosi(c)) => 0"), "-p", "apply-rules{fold=false}"]
        for integer, matches in (2**24, True), (2**24 + 1, False):
            constants = f"%i = arith.constant {integer} : i32\n%f = arith.constant {2.0**24} : f32"
            body = f"{constants}\n%n = arith.fptosi %f : f32 to i32\n%r = arith.subi %i, %n : i32\nreturn %r : i32"
            self.assertEqual("subi" not in graft("opt", *rules, text=function(body)).stdout, matches)

    def test_a_function_that_throws_is_named(self):
        path = self.saved("rule w: prim.neg(x) => prim.transpose(x, permutation = composed([1, 0], [5, 7]))")
        kind = "tensor<2x2xf32>"
        text = function(f"%r = prim.neg %a : {kind}\nreturn %r : {kind}", f"%a: {kind}", kind)
        for flags in [], ["-p", "saturate"]:
            self.assertIn("makes 'composed' fail", graft("opt", "--rules", path, *flags, text=text, status=1).stderr)
        self.assertIn("unknown w because it makes 'composed' fail", graft("prove", path, status=1).stdout)

    def test_a_replacement_that_does_not_fit_changes_nothing(self):
        text = function(
            "%r = arith.addi %a, %a : vector<4xi32>\nreturn %r : vector<4xi32>", "%a: vector<4xi32>", "vector<4xi32>"
        )
        plain = graft("opt", "--allow-unregistered", text=text).stdout
        for replacement in (
            "arith.muli(arith.subi(x, x), 2)",
            "arith.cmpi(eq, x, x)",
            "arith.addi(x, arith.cmpi(eq, x, x))",
        ):
            self.assertEqual(
                self.applied(f"rule a: arith.addi(x, x) => {replacement}", text, "--allow-unregistered"), plain
            )

    def test_uses_types_benefits_and_several_results(self):
        body = "%s = arith.addi %a, %b : i32\n%r = arith.muli %s, %b : i32\nreturn %r, {} : i32, i32"
        rule = "rule a: arith.muli(z @ arith.addi(x: i32, y), y) => arith.subi(x, y) when one_use(z)"
        self.assertEqual(ops_of(self.applied(rule, function(body.format("%a"), results="i32, i32"))), ["subi"])
        self.assertEqual(ops_of(self.applied(rule, function(body.format("%s"), results="i32, i32"))), ["addi", "muli"])
        self.assertIn("muli", self.applied(rule.replace("i32", "i8"), function(body.format("%a"), results="i32, i32")))

        rules = "rule a: arith.muli(x, 8) => arith.shli(x, 3)\nrule b: arith.muli(x, c) => arith.xori(x, c) benefit 2"
        self.assertEqual(ops_of(self.applied(rules, times(8))), ["constant", "xori"])

        body = "%l, %h = arith.mului_extended %a, %a : i32\n%r = arith.xori %h, %b : i32\nreturn %r, %l : i32, i32"
        pair = function(body, results="i32, i32")
        self.assertIn(
            "return %1, %2",
            self.applied("rule a: arith.xori(arith.mului_extended(x, x)#1, y) => y", pair).replace("#0", ""),
        )
        self.assertIn("xori", self.applied("rule a: arith.xori(arith.mului_extended(x, x), y) => y", pair))
        self.assertEqual(
            ops_of(self.applied("rule a: arith.mului_extended(x, x) => [x, 7]", pair)), ["constant", "xori"]
        )

    def test_a_users_own_command_reads_rules_on_its_ops(self):
        text = function(
            "%r = calc.add %a, %a : !calc.number\nreturn %r : !calc.number", "%a: !calc.number", "!calc.number"
        )
        result = self.applied("rule a: calc.add(x, x) => calc.mul(x, 2)", text, program="calc_opt")
        self.assertEqual(ops_of(result), ["number", "mul"])

    def test_rules_that_undo_each_other_are_named_and_no_file_is_lost(self):
        path = self.saved("rule swap: arith.muli(x, y) => arith.muli(y, x)")
        self.assertIn(
            "still fire: swap", graft("opt", "--rules", path, "-p", "canonicalize", text=times(8), status=1).stderr
        )
        graft("opt", "--rules", path, "-o", path, text=times(8), status=1)
        self.assertTrue(path.read_text().startswith("rule swap"))

    def stock(self, dialect):
        page = graft("opt", "--reference", dialect).stdout
        return self.saved(re.search(r"## Rules\n\n```\n(.*)```", page, re.DOTALL)[1])

    def test_the_rules_of_arith_do_the_same_from_their_text(self):
        generator = random.Random(5)
        text = "\n".join(random_function(generator, i) for i in range(1500))
        compiled = graft("opt", "-p", "canonicalize", "--stats", text=text)
        renamed = self.saved(self.stock("arith").read_text().replace("rule ", "rule text-"))
        loaded = graft("opt", "-p", "canonicalize", "--stats", "--rules", renamed, text=text)
        self.assertEqual(loaded.stdout, compiled.stdout)
        fired = re.findall(r"^(\d+) text-(\S+)$", loaded.stderr, re.MULTILINE)
        self.assertGreater(len(fired), 45)
        self.assertLessEqual(set(fired), set(re.findall(r"^(\d+) (\S+)$", compiled.stderr, re.MULTILINE)))

    def test_the_rules_of_prim_do_the_same_from_their_text(self):
        rules = self.stock("prim")
        models = sorted((BUILD / "data/workloads").glob("*/model.onnx"))
        self.assertGreater(len(models), 10)
        for model in [*models, BUILD / "data/operators/products/model.onnx"]:
            self.assertEqual(graft("compile", model, "--rules", rules).stdout, graft("compile", model).stdout, model)

    def test_the_manuals_way_from_a_wrong_rule_into_a_model(self):
        folder, page = ROOT / "examples/rules", (ROOT / "docs/rules.md").read_text()
        self.assertIn(graft("prove", folder / "first_try.rules", status=1).stdout, page)
        self.assertIn(graft("prove", folder / "abs.rules").stdout, page)
        model, rules = folder / "model.mlir", ["--rules", folder / "abs.rules"]
        self.assertIn("max(", graft("compile", model, "--emit", "loops").stdout)
        self.assertNotIn("max(", graft("compile", model, "--emit", "loops", *rules).stdout)
        self.assertIn("check passed", graft("run", model, "--target", "host", "--check", *rules).stdout)

    def test_models_take_rules_on_composite_ops_and_check_each_blames_a_wrong_one(self):
        model = ROOT / "examples/python/softmax.mlir"
        wrong = self.saved("rule mine: nn.softmax(x, axes = c) => nn.log_softmax(x, axes = c)")
        self.assertIn(
            "'mine'", graft("run", model, "--target", "host", "--check-each", "--rules", wrong, status=1).stderr
        )
        late = self.saved("rule e: prim.exp(x) => nn.gelu(x, approximate = true)")
        self.assertNotIn(
            "exp(", graft("compile", model, "--emit", "loops", "--rules", late).stdout.replace("sigmoid", "")
        )
        self.assertIn("no rule can apply", graft("run", model, "--target", "interp", "--rules", wrong, status=1).stderr)
        lowered = self.saved(graft("compile", model).stdout, "lowered.mlir")
        self.assertIn("no rule can apply", graft("run", lowered, "--rules", wrong, status=1).stderr)
        self.assertIn(
            ":1:9: error: unknown op",
            graft("run", model, "--rules", self.saved("rule a: b.c(x) => x"), status=1).stderr,
        )

    def test_most_simplifications_of_tensors_are_rules(self):
        rules = self.stock("prim").read_text().count("rule ")
        idle = graft("opt", "-p", "simplify-prim", "--stats", text="func.func @f() { return }").stderr
        self.assertGreaterEqual(3 * rules, 2 * len(idle.partition("never fired:")[2].split(",")))


unittest.main()
