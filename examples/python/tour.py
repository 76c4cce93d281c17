"""Runs and saves a model, drives passes over it, and lowers it together with its backward program."""

import math
import tempfile
from pathlib import Path

import numpy as np

import graft

path = Path(__file__).with_name("softmax.mlir")

model = graft.compile(path, target="auto")
[y] = model(np.ones((2, 8), np.float32))
[y] = model(x=np.ones((5, 8), np.float32))
print(model.input_names, model.report.target, model.report.kernels)
print(y[0])

with tempfile.TemporaryDirectory() as folder:
    module = Path(folder) / "softmax.graft"
    model.save(module)
    [y] = graft.Model.load(module)(np.ones((3, 8), np.float32))

program = graft.load(path)
manager = graft.PassManager("decompose,cse").print_ir(after="cse")


@manager.on_value_replaced
def tell(old: graft.Value, new: graft.Value, all_uses: bool) -> None:
    print(old.defining_op, "becomes", new.defining_op)


manager.run(program)
print([op.name for op in program.walk()], manager.statistics["decompose"].seconds)

rules = graft.Rules("rule neg-neg: prim.neg(prim.neg(x)) => x")
assert all(graft.prove(rules))


@rules.pattern("prim.exp")
def as_power(op: graft.Operation, rewriter: graft.Rewriter) -> None:
    [x] = op.operands
    rewriter.replace(op, rewriter.create("prim.pow", [rewriter.constant(math.e, x.type), x]))


graft.PassManager("apply-rules", rules=rules).run(program)

forward, backward = graft.load(path), graft.load(path.with_name("softmax_backward.mlir"))
graft.apply_pipeline(forward, backward, target="cuda", make_pass_manager=lambda: graft.PassManager().print_ir())
print(forward, backward, sep="")
