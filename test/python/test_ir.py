import gc

import pytest

import graft

CALLER = """
func.func @main(%a: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %a, %zero : i32
  %result = func.call %same {callee = @twice} : i32
  func.return %result
}
func.func private @twice(%x: i32) -> i32 {
  %sum = arith.addi %x, %x : i32
  func.return %sum
}
"""


def test_a_program_is_walked_in_the_order_of_its_text():
    program = graft.parse(CALLER, name="caller.mlir")
    main, zero, same, call, done, twice, *_ = program.walk()
    assert [op.name for op in main.walk()] == ["arith.constant", "arith.addi", "func.call", "func.return"]
    assert call.attributes == {"callee": "@twice"}
    assert "sym_visibility" not in main.attributes and twice.attributes["sym_visibility"] == '"private"'
    assert same.location.startswith("caller.mlir:4:")

    [[body]] = main.regions
    assert body.ops == [zero, same, call, done]
    assert same.operands == [*body.arguments, *zero.results]
    assert [value.defining_op for value in same.operands] == [None, zero]
    assert (same.results[0].type, same.results[0].users) == ("i32", [call])
    assert (same.parent, main.parent, program.module.parent) == (main, program.module, None)
    assert len({*program.walk(), *program.walk()}) == 8
    assert repr(same) == "<Operation arith.addi>"
    assert same != zero and same != "arith.addi"


@pytest.mark.parametrize("generic", [False, True])
def test_text_reads_back(build, generic):
    program = graft.load(build / "data/workloads/bert/model.onnx")
    text = program.to_string(generic=generic)
    assert graft.parse(text).to_string(generic=generic) == text
    assert " bytes>" in str(program) and " bytes>" not in text


def test_handles_keep_their_program():
    function = graft.parse(CALLER).walk()[0]
    gc.collect()
    assert "call @twice" in str(function)


def test_handles_to_erased_ir_raise():
    program = graft.parse(CALLER)
    main, zero, same, call, done, twice, total, _ = program.walk()
    [[block]] = twice.regions
    [argument], [result], [kept] = block.arguments, call.results, main.regions[0][0].arguments
    graft.PassManager("inline,canonicalize").run(program)

    assert [op.erased for op in (main, done, kept)] == [False] * 3
    assert done.operands[0].defining_op.operands[0] == kept
    for handle, member in [(op, "name") for op in (zero, same, call, twice, total)] + [
        (block, "ops"),
        (argument, "type"),
        (result, "users"),
    ]:
        assert handle.erased and handle not in program.walk()
        with pytest.raises(graft.Error, match="erased"):
            getattr(handle, member)


def test_a_handle_to_an_erased_block_of_a_surviving_op_raises():
    program = graft.parse("func.func @f() {\n func.return\n^dead(%x: i32):\n func.return\n}")
    function = program.walk()[0]
    [[entry, dead]] = function.regions
    [argument] = dead.arguments
    graft.PassManager("dce").run(program)
    assert [each.erased for each in (function, entry, dead, argument)] == [False, False, True, True]


def test_errors_name_the_place_and_the_cause(tmp_path):
    with pytest.raises(graft.Error, match=r"(?s)bad\.mlir:2:\d+: error: .*%nowhere.*\^"):
        graft.parse("func.func @f() -> i32 {\n  func.return %nowhere\n}", name="bad.mlir")
    with pytest.raises(graft.Error, match="absent.onnx"):
        graft.load(tmp_path / "absent.onnx")
    foreign = '"other.op"() {size = 3 : i32} : () -> ()'
    with pytest.raises(graft.Error, match="other.op"):
        graft.parse(foreign)
    assert graft.parse(foreign, allow_unregistered=True).walk()[0].attributes == {"size": "3 : i32"}
