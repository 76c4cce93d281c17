"""Sequences and optional values, inside a model."""

import numpy as np
from hazards import BOOL, F32, I64
from onnx import TensorProto, helper, numpy_helper
from operator_cases.graph import Graph, case


def body_carrying(kind):
    """A loop's body, with its trip, its condition and what it carries."""
    body = Graph("body")
    trip, condition = body.input(I64, []), body.input(BOOL, [])
    body.inputs.append(helper.make_value_info("carried", kind))
    return body, trip, body.Identity(condition), "carried"


FLOATS = helper.make_tensor_type_proto(TensorProto.FLOAT, None)


@case(18, {"n": 5}, {"n": 3})
def sequences_of_any_length(g):
    x, at = g.input(F32, [2, "n", 3]), g.input(I64, [], [-1, 1])
    outputs = []
    for pieces in (
        g.SplitToSequence(x, axis=2),
        g.SplitToSequence(x, 2, axis=1),
        g.SplitToSequence(x, [1, 0, 2], axis=-1),
    ):
        edited = g.SequenceErase(g.SequenceInsert(pieces, g.Neg(g.SequenceAt(pieces, at)), 1), at)
        outputs += [g.SequenceLength(pieces), g.SequenceAt(edited, at), g.SequenceAt(edited, 0)]
    rows = g.SplitToSequence(x, axis=1, keepdims=0)
    negate = Graph("negate")
    body = negate.proto([negate.Neg(negate.input(F32, None))])
    body.output[0].type.CopyFrom(FLOATS)
    mapped = g.SequenceMap(g.SequenceConstruct(x, g.Abs(x)), body=body)
    return [
        *outputs,
        g.ConcatFromSequence(g.SequenceErase(g.SplitToSequence(x, 2, axis=1), 0), axis=1),
        g.ConcatFromSequence(rows, axis=-1, new_axis=1),
        g.ConcatFromSequence(rows, axis=0),
        g.ConcatFromSequence(mapped, axis=1),
    ]


@case(18, {"n": 6}, {"n": 2})
def sequences_in_control_flow(g):
    """The loop is how PyTorch exports `repeat_interleave`."""
    x, counts = g.input(F32, [2, "n"]), g.input(I64, ["n"], [1, 2, 3])
    columns = g.SplitToSequence(x, axis=1)
    body, trip, condition, so_far = body_carrying(helper.make_sequence_type_proto(FLOATS))
    repeats = body.Concat([1], body.Unsqueeze(body.Gather(counts, trip), [0]), axis=0)
    longer = body.SequenceInsert(so_far, body.Tile(body.SequenceAt(columns, trip), repeats))
    repeated = g.Loop(g.SequenceLength(columns), True, g.SequenceEmpty(), body=body.proto([condition, longer]))

    then, otherwise = Graph("then"), Graph("otherwise")
    chosen = g.If(
        g.Greater(g.Size(counts), 3),
        then_branch=then.proto([then.SequenceConstruct(x, then.Neg(x))]),
        else_branch=otherwise.proto([otherwise.SequenceErase(repeated)]),
    )
    return [g.ConcatFromSequence(each, axis=1) for each in (repeated, chosen)]


@case(18, {"n": 4}, {"n": 2})
def optional_values(g):
    x = g.input(F32, ["n"])
    then, otherwise, some, none = (Graph(name) for name in ("then", "otherwise", "some", "none"))
    maybe = g.If(
        g.Greater(g.Size(x), 3),
        then_branch=then.proto([then.Optional(x)]),
        else_branch=otherwise.proto([otherwise.Optional(type=FLOATS)]),
    )
    has = g.OptionalHasElement(maybe)
    value = g.If(has, then_branch=some.proto([some.OptionalGetElement(maybe)]), else_branch=none.proto([none.Neg(x)]))
    return [has, value]


@case(18, {"n": 4}, {"n": 1})
def sequences_as_pytorch_exports_them(g):
    """`unbind`; running sums, which read a list that starts empty; and pieces whose length decides a rank."""
    x, counts = g.input(F32, ["n", 3]), g.input(I64, ["n"], [1, 2])
    rows = g.SplitToSequence(x, 1, keepdims=0)
    repeats = g.SplitToSequence(
        counts, g.ConstantOfShape(g.Shape(counts), value=numpy_helper.from_array(np.array([1])))
    )
    body, trip, condition, so_far = body_carrying(helper.make_sequence_type_proto(FLOATS))
    row, later, first = body.SequenceAt(rows, trip), Graph("later"), Graph("first")
    total = body.If(
        body.Greater(trip, 0),
        then_branch=later.proto([later.Add(later.SequenceAt(so_far, -1), row)]),
        else_branch=first.proto([first.Identity(row)]),
    )
    longer = body.proto([condition, body.SequenceInsert(so_far, total)])
    sums = g.Loop(g.SequenceLength(rows), True, g.SequenceEmpty(), body=longer)
    expanded = g.Expand(g.SequenceAt(rows, 0), g.Concat(g.SequenceAt(repeats, -1), [3], axis=0))
    return [*(g.ConcatFromSequence(each, axis=1, new_axis=1) for each in (rows, sums)), expanded]
