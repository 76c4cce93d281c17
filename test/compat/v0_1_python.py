"""The Python package of release 0.1. The PyTorch backend is in v0_1_torch.py."""

import io
from pathlib import Path

import numpy as np
import pytest

import graft

DOUBLE = Path(__file__).parent / "v0_1_double.mlir"
TWICE = """func.func @f(%x: i32) -> i32 {
  %a = arith.addi %x, %x : i32
  %b = arith.addi %x, %x : i32
  func.return %b
}"""


def test_models(tmp_path):
    assert graft.__version__ and (Path(graft.get_include()) / "graft/ir.hpp").exists()
    model = graft.compile(
        DOUBLE, target="host", dims={"n": 2}, threads=1, cache_dir=tmp_path, fusion=False, strict_math=True, max_trips=1
    )
    assert isinstance(model, graft.Model) and (model.input_names, model.output_names) == (["x"], ["y"])
    assert model(np.float32([1, 2]))[0].tolist() == model(x=[1, 2])[0].tolist() == [2, 4]
    report = model.report
    assert isinstance(report, graft.Report) and report.passes_ms > 0 and report.run_ms >= 0
    assert (report.target, report.compilations, report.kernels) == ("host", 1, 1)
    assert report.library_calls == report.interpreted_ops == 0
    for copy in model.upload, model.download:
        with pytest.raises(graft.Error):
            copy(np.float32([1, 2]))
    assert graft.compile(model=graft.load(path=DOUBLE, dims={"n": 1}), target="interp")([3])[0].tolist() == [6]


def test_programs_and_passes():
    program = graft.parse(text=TWICE, name="twice", allow_unregistered=False)
    assert isinstance(program, graft.Program) and program.walk() == program.module.walk()
    [[block]] = program.module.regions[0][0].ops[0].regions
    first, second, _ = block.ops
    x = block.arguments[0]
    assert isinstance(block, graft.Block) and isinstance(first, graft.Operation) and isinstance(x, graft.Value)
    assert (first.name, first.operands, first.parent.attributes["sym_name"]) == ("arith.addi", [x, x], '"f"')
    assert (x.type, first.results[0].defining_op, set(x.users)) == ("i32", first, {first, second})
    assert first.location.startswith("twice:2") and not (x.erased or block.erased)

    printed = io.StringIO()
    manager = graft.PassManager(pipeline="cse", verify=True, threads=1).add("dce")
    manager.print_ir(before=["dce"], after="cse", only_on_change=True, file=printed)
    manager.on_value_replaced(lambda old, new, all_uses: printed.write(f"replaced {all_uses}"))
    manager.run(program)
    statistics = manager.statistics["cse"]
    assert isinstance(statistics, graft.PassStatistics) and statistics.seconds >= 0
    assert (statistics.runs, statistics.changes, sum(statistics.counts.values())) == (1, 1, 1)
    assert first.erased != second.erased and "arith.addi" in printed.getvalue()
    assert "loc(" in program.to_string(generic=True, locations=True) and str(program).count("arith.addi") == 1

    forward, backward = graft.load(DOUBLE), graft.load(DOUBLE)
    graft.apply_pipeline(forward, backward, target="cuda", make_pass_manager=graft.PassManager)
    assert "jit.kernel" in str(backward)
