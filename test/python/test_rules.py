from pathlib import Path

import numpy as np
import pytest

import graft

ROOT = Path(__file__).resolve().parents[2]
TIMES = """
func.func @main(%a: i32, %b: i64) -> i32 {
  %eight = arith.constant 8 : i32
  %product = arith.muli %a, %eight : i32
  %later = arith.addi %product, %a : i32
  func.return %later
}
"""
SHIFT = "rule mul-eight: arith.muli(x, 8) => arith.shli(x, 3)\n"


def names(program):
    return [op.name.partition(".")[2] for op in program.walk()][1:-1]


def run(function, op="arith.muli", pipeline="apply-rules"):
    rules, program = graft.Rules(), graft.parse(TIMES)
    rules.pattern(op)(function)
    graft.PassManager(pipeline, rules=rules, threads=2).run(program)
    return program


@pytest.mark.parametrize("pipeline", ["canonicalize", "apply-rules", "saturate", "optimize"])
def test_rules_in_text(pipeline):
    manager = graft.PassManager(pipeline, rules=graft.Rules(SHIFT))
    for program in graft.parse(TIMES), graft.parse(TIMES):
        manager.run(program)
        assert names(program) == ["constant", "shli", "addi"]
    program = graft.parse(TIMES)
    graft.PassManager("canonicalize").run(program)
    assert "muli" in names(program)


def test_rules_print_and_mistakes_raise(tmp_path):
    (tmp_path / "a.rules").write_bytes(b"\xef\xbb\xbf" + SHIFT.replace("\n", "\r\n").encode())
    rules = graft.Rules.load(tmp_path / "a.rules")
    assert (str(rules), len(rules)) == (SHIFT, 1)
    with pytest.raises(graft.Error, match=r"mine:2:29: error: the pattern does not bind 'y'\n.*\n {28}\^"):
        rules.add("\nrule a: arith.muli(x, 1) => y", name="mine")
    assert len(rules) == 1
    with pytest.raises(graft.Error, match="unknown op"):
        rules.pattern("arith.muly")
    with pytest.raises(TypeError, match=r"Rules\.load"):
        graft.PassManager(rules=tmp_path)


def test_proofs():
    right, wrong = graft.prove(SHIFT + "rule zero: arith.addf(x, 0.0) => x", widths=[8, 12])
    assert (right.rule, right.verdict, right.detail) == ("mul-eight", "proved", "for i8, i12, index")
    assert right
    assert not wrong
    assert str(wrong).startswith("refuted zero at x: f32 = -0.0")
    with pytest.raises(graft.Error, match="width"):
        graft.prove(SHIFT, widths=[0])


def test_a_model_is_compiled_with_rules():
    path, x = ROOT / "examples/rules/model.mlir", np.linspace(-9, 9, 32, dtype=np.float32).reshape(4, 8)
    right = graft.Rules.load(ROOT / "examples/rules/abs.rules")
    np.testing.assert_array_equal(graft.compile(path, "host", rules=right)(x)[0], np.sqrt(np.abs(x)))
    other = "rule other: prim.sqrt(x) => prim.mul(x, 3)"
    np.testing.assert_array_equal(graft.compile(graft.load(path), "host", rules=other)(x)[0], 3 * np.abs(x))
    right.pattern("prim.sqrt")(print)
    with pytest.raises(TypeError, match="PassManager"):
        graft.compile(path, rules=right)


def test_a_pattern_builds_and_replaces():
    def to_shift(op, rewriter):
        x, factor = op.operands
        assert (x.constant, factor.constant) == (None, 8)
        count = rewriter.constant(3, x.type)
        shifted = rewriter.create("arith.shli", [x, count], {"overflowFlags": "overflow<nsw>"})
        wide = rewriter.create("arith.extsi", [shifted], types=["i64"])
        rewriter.replace(op, rewriter.create("arith.trunci", [wide]))

    program = run(to_shift)
    assert names(program) == ["constant", "shli", "extsi", "trunci", "addi"]
    assert "overflow<nsw>" in str(program)


def test_a_pattern_on_tensors():
    rules, program = graft.Rules(), graft.load(ROOT / "examples/rules/model.mlir")

    @rules.pattern("prim.sqrt")
    def flipped(op, rewriter):
        half = rewriter.create("prim.mul", [op.operands[0], rewriter.constant(0.5, op.results[0].type)])
        across = rewriter.create("prim.transpose", [half], {"permutation": [1, 0]})
        rewriter.replace(op, [rewriter.create("prim.reshape", [across], {"shape": [4, 8]})])

    graft.PassManager("apply-rules", rules=rules).run(program)
    x = np.linspace(-9, 9, 32, dtype=np.float32).reshape(4, 8)
    np.testing.assert_array_equal(graft.compile(program, "interp")(x)[0], (np.abs(x) / 2).T.reshape(4, 8))


def test_what_a_pattern_builds_and_does_not_use_is_dropped():
    kept = []

    def idle(op, rewriter):
        kept.extend([rewriter, rewriter.create("arith.subi", op.operands)])

    assert str(run(idle)) == str(graft.parse(TIMES))
    rewriter, built = kept
    assert built.erased
    with pytest.raises(graft.Error, match="only while its pattern runs"):
        rewriter.constant(1, "i32")


def argument(op, index):
    return op.parent.regions[0][0].arguments[index]


def twice(op, rewriter):
    rewriter.replace(op, op.operands[0])
    rewriter.replace(op, op.operands[0])


MISTAKES = [
    (lambda op, r: r.create("arith.shly", op.operands), "unknown op"),
    (lambda op, r: r.create("arith.shli", op.operands[:1]), "takes 2 operands, not 1"),
    (lambda op, r: r.create("arith.shli", [op.operands[0], argument(op, 1)]), "must be i32 like the others"),
    (lambda op, r: r.create("arith.addf", op.operands), "must be a float"),
    (lambda op, r: r.create("prim.neg", op.operands[:1]), "must be tensor"),
    (lambda op, r: r.create("arith.cmpi", op.operands), "needs its attribute 'predicate'"),
    (lambda op, r: r.create("arith.cmpi", op.operands, {"predicate": "same"}), "expected one of eq"),
    (lambda op, r: r.create("arith.addi", op.operands, {"fast": True}), "no attribute 'fast'"),
    (lambda op, r: r.create("arith.extsi", op.operands[:1], types=["i64 x"]), "cannot read a type"),
    (lambda op, r: r.create("arith.extsi", op.operands[:1], types=["i64", "i64"]), "2 types"),
    (lambda op, r: r.create("scf.if", op.operands[:1]), "cannot build"),
    (lambda op, r: r.create("func.return", op.operands[:1]), "only a terminator"),
    (lambda op, r: r.constant(256, "i8"), "does not fit"),
    (lambda op, r: r.constant(2**64 - 1, "i32"), "does not fit"),
    (lambda op, r: r.constant(-(2**63) - 1, "i64"), "does not fit"),
    (lambda op, r: r.constant(0.5, "i8"), "does not fit"),
    (lambda op, r: r.constant(1, "(i8) -> i8"), "no constant"),
    (lambda op, r: r.replace(op, op), "not defined before"),
    (lambda op, r: r.replace(op, op.results[0].users[0]), "not defined before"),
    (lambda op, r: r.replace(op, argument(op, 1)), r"gives \(i32\), but is replaced by \(i64\)"),
    (lambda op, r: r.replace(op, op.operands), "is replaced by"),
    (lambda op, r: r.replace(op.parent, op.operands[0]), "only the op that it is given"),
    (lambda op, r: r.replace(op, graft.parse(TIMES).walk()[1]), "another program"),
    (lambda op, r: r.erase(op), "since it is used"),
    (twice, "replaced already"),
]


@pytest.mark.parametrize(("mistake", "message"), MISTAKES)
def test_a_mistake_raises_and_leaves_the_program_as_it_was(mistake, message):
    rules, program = graft.Rules(), graft.parse(TIMES)

    @rules.pattern("arith.muli")
    def pattern(op, rewriter):
        rewriter.create("arith.xori", op.operands)
        mistake(op, rewriter)

    with pytest.raises(graft.Error, match=message):
        graft.PassManager("canonicalize", rules=rules).run(program)
    assert str(program) == str(graft.parse(TIMES))


def test_other_mistakes():
    with pytest.raises(TypeError, match="returns its replacement"):
        run(lambda op, _rewriter: op.operands[0])
    with pytest.raises(TypeError, match="needs the name of its op"):
        graft.Rules().pattern(twice)
    with pytest.raises(ValueError, match="Rules.load"):
        graft.prove("mine.rules")
    with pytest.raises(ZeroDivisionError):
        run(lambda _op, _rewriter: 1 / 0)
    with pytest.raises(TypeError):
        run(lambda op, rewriter: rewriter.replace(op, None))
    with pytest.raises(graft.Error, match="terminator"):
        run(lambda op, rewriter: rewriter.erase(op), "func.return")
