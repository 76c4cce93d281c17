import io
import runpy
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import graft

REPEATS = """
func.func @main(%a: i32) -> i32 {
  %first = arith.muli %a, %a : i32
  %second = arith.muli %a, %a : i32
  %sum = arith.addi %first, %second : i32
  func.return %sum
}
"""
SOFTMAX = """
func.func @main(%x: tensor<?x8xf32, "rows">) -> tensor<?x8xf32, "rows"> {
  %y = nn.softmax %x {axes = [1]} : tensor<?x8xf32, "rows">
  func.return %y
}
"""


def names(program):
    return [op.name for op in program.walk()]


def test_a_pipeline_does_what_the_command_does(build):
    pipeline = "func.func(canonicalize{max-sweeps=2},cse)"
    program = graft.parse(REPEATS)
    graft.PassManager(pipeline, threads=2).run(program)
    assert str(program) == subprocess.check_output(
        [build / "bin/graft", "opt", "-p", pipeline], input=REPEATS, text=True
    )
    assert names(program).count("arith.muli") == 1


def test_a_wrong_pipeline_is_refused_at_once():
    with pytest.raises(graft.Error, match="unknown pass 'cze'.*cse"):
        graft.PassManager("cze")


def test_printing_and_statistics(capsys):
    printed = io.StringIO()
    manager = graft.PassManager("cse").add("dce").print_ir(before="cse", only_on_change=True, file=printed)
    for _ in range(2):
        manager.run(graft.parse(REPEATS))
    assert [line for line in printed.getvalue().splitlines() if "//" in line] == ["// before cse", "// after cse"] * 2
    assert [(name, each.runs, each.changes) for name, each in manager.statistics.items()] == [
        ("cse", 2, 2),
        ("dce", 2, 0),
    ]
    assert manager.statistics["cse"].seconds > 0 and sum(manager.statistics["cse"].counts.values()) == 2

    graft.PassManager("cse").print_ir().run(graft.parse(REPEATS))
    assert capsys.readouterr().err.startswith("// after cse")


def test_hooks_add_up_and_see_both_values():
    program = graft.parse(REPEATS)
    _, first, second, *_ = program.walk()
    manager, seen = graft.PassManager("cse", threads=2), []
    manager.on_value_replaced(lambda old, new, all_uses: seen.append((old.defining_op, new.defining_op, all_uses)))
    manager.on_value_replaced(lambda old, new, all_uses: seen.append(str(program).count("arith.muli")))
    manager.run(program)
    assert seen == [(second, first, True), 2]
    assert second.erased


def test_what_a_hook_raises_reaches_the_caller():
    program, manager = graft.parse(REPEATS), graft.PassManager("cse")
    manager.on_value_replaced(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        manager.run(program)
    assert names(graft.parse(str(program))).count("arith.muli") == 1


def test_a_hook_cannot_edit():
    program, manager = graft.parse(REPEATS), graft.PassManager("cse")
    manager.on_value_replaced(lambda *_: graft.PassManager("dce").run(program))
    with pytest.raises(graft.Error, match="only read"):
        manager.run(program)


def test_a_failed_pass_raises():
    unbound = """func.func @main() -> tensor<?xi64, "n"> {
      %0 = prim.iota {type = i64, size = "n"} : tensor<?xi64, "n">
      func.return %0
    }"""
    with pytest.raises(graft.Error, match="pass 'state-sizes' failed"):
        graft.apply_pipeline(graft.parse(unbound))


@pytest.mark.parametrize("target", ["host", "cuda"])
def test_one_call_applies_the_pipeline_to_two_programs(build, target):
    programs = graft.parse(SOFTMAX), graft.load(build / "data/workloads/layernorm_backward/model.onnx")
    managers, replaced = [], []

    def make_pass_manager():
        managers.append(graft.PassManager())
        managers[-1].on_value_replaced(lambda old, new, _: replaced.append(str(old.defining_op)))
        return managers[-1]

    graft.apply_pipeline(*programs, target=target, make_pass_manager=make_pass_manager)
    assert len(managers) == 8 and "decompose" in managers[4].statistics
    assert "nn.softmax" in replaced[0]
    assert [name for name in names(programs[0]) if name.startswith(("jit.", "kernel."))] == [
        "jit.kernel",
        "kernel.func",
    ]
    assert "jit.kernel" in names(programs[1])
    with pytest.raises(graft.Error, match="cannot run a lowered program"):
        graft.compile(programs[0], "interp")
    if target == "host":
        assert graft.compile(programs[0], "host").report.target == "host"
    else:
        with pytest.raises(graft.Error, match='lowered for the target "cuda"'):
            graft.compile(programs[0], "host")


def test_the_example(capsys):
    runpy.run_path(Path(__file__).resolve().parents[2] / "examples/python/tour.py")
    printed = capsys.readouterr().out
    assert "[0.125 0.125" in printed and "becomes" in printed and printed.count("jit.kernel") == 2


def test_a_compiled_model_and_its_program_go_their_own_ways():
    program = graft.parse(SOFTMAX)
    model = graft.compile(program, "host")
    assert "nn.softmax" in names(program)
    graft.PassManager("preprocess").run(program)
    other = graft.compile(program, "interp")
    graft.apply_pipeline(program)
    del program
    for each in model, other:
        np.testing.assert_array_equal(each(np.zeros((3, 8), np.float32))[0], np.full((3, 8), 0.125))


def test_one_thread_reads_while_another_edits(build):
    program = graft.load(build / "data/workloads/bert/model.onnx")
    ops, manager = program.walk(), graft.PassManager()
    manager.on_value_replaced(lambda old, *_: old.type)
    with ThreadPoolExecutor() as pool:
        editing = pool.submit(graft.apply_pipeline, program, make_pass_manager=lambda: manager)
        while not editing.done():
            for op in ops:
                try:
                    assert "." in op.name
                except graft.Error:
                    assert op.erased
        editing.result()
    assert any(op.erased for op in ops)
