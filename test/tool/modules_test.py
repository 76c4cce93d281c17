"""modules_test.py GRAFT DATA RUN_MODULE: module files and lowered text as a user meets them."""

import os
import platform
import random
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from formats import npy, read_npy

GRAFT, DATA, RUN_MODULE = (Path(word).resolve() for word in sys.argv[1:4])
BERT, RESNET = DATA / "workloads/bert", DATA / "workloads/resnet"
SQUARE = """func.func @main(%x: tensor<?xf32, "n">) -> tensor<?xf32, "n"> {
  %y = prim.mul %x, %x : tensor<?xf32, "n">
  func.return %y
}
"""
LAYER = """func.func @main(%x: tensor<200x4xf32>, %w: tensor<4x4xf32>) -> tensor<4x200xf32> {
  %p = prim.matmul %x, %w : tensor<200x4xf32>
  %q = prim.matmul %p, %w : tensor<200x4xf32>
  %t = prim.transpose %q {permutation = [1, 0]} : tensor<4x200xf32>
  %y = prim.neg %t : tensor<4x200xf32>
  func.return %y
}
"""
on_x86 = unittest.skipUnless(platform.machine() == "x86_64", "the levels are x86's")


class Modules(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "square.mlir").write_text(SQUARE)

    def run_program(self, *command, status=0, says=(), **environment):
        done = subprocess.run(
            command, cwd=self.folder, env=os.environ | environment, capture_output=True, errors="replace", check=False
        )
        output = done.stdout + done.stderr
        if "needs the CUDA" in output and os.environ.get("CI") != "true":
            self.skipTest(output)
        self.assertEqual(done.returncode, status, output)
        for part in says:
            self.assertIn(part, output)
        return output

    def graft(self, *arguments, **options):
        return self.run_program(GRAFT, *arguments, **options)

    def build(self, model, *flags, **environment):
        self.graft("compile", model, "--emit", "module", "-o", "m.graft", *flags, **environment)
        return (self.folder / "m.graft").read_bytes()

    def check_results(self, test, *flags, launcher=()):
        data = test / "test_data_set_0"
        inputs = [word for file in sorted(data.glob("input_*")) for word in ("--input", file)]
        self.graft("run", test / "model.onnx", *inputs, "--target", "interp", "--output-dir", "expected")
        self.run_program(*launcher, GRAFT, "run", "m.graft", *inputs, "--output-dir", "got", *flags)
        got, expected = (read_npy(self.folder / name / "0.npy")[-1] for name in ("got", "expected"))
        self.assertLess(max(abs(a - b) for a, b in zip(got, expected, strict=True)), 1e-4)

    def test_sizes_stay_symbolic(self):
        self.build("square.mlir")
        for values in [3], [1, 2, 3, 4, 5], []:
            (self.folder / "x.npy").write_bytes(npy(values, [len(values)]))
            self.graft("run", "m.graft", "--input", "x.npy", "--output-dir", "out")
            self.assertEqual(list(read_npy(self.folder / "out/0.npy")[-1]), [x * x for x in values])
        self.graft("run", "m.graft", "--dim", "n=11", "--profile", says=["f32[11]", "fused_mul"])
        (self.folder / "x.npy").write_bytes(npy([1], [1, 1]))
        self.graft("run", "m.graft", "--input", "x.npy", status=1, says=["has the shape [1, 1], but must have [n]"])

    @unittest.skipIf(os.environ.get("GRAFT_QUICK") == "ON", "the quick build is not optimised")
    def test_a_program_with_only_the_runtime_is_small(self):
        self.run_program("strip", RUN_MODULE, "-o", "stripped")
        self.assertLess((self.folder / "stripped").stat().st_size, 1_000_000)

    def test_a_program_with_only_the_runtime_holds_no_compiler(self):
        self.build(BERT / "model.onnx")
        self.run_program(RUN_MODULE, "m.graft", "5", says=["f32[5,5,32]"], PATH="")
        symbols = self.run_program("nm", "-C", RUN_MODULE)
        self.assertIn("graft::Session::run", symbols)
        self.assertEqual(re.findall(r"graft::(?:Context|Operation|DimExpr|loop|codegen|sim)\b", symbols), [])

    def test_the_same_model_gives_the_same_file(self):
        # The second value fills fresh heap memory, which must not reach the file.
        files = [self.build(RESNET / "model.onnx", MALLOC_PERTURB_=fill) for fill in ("0", "77")]
        self.assertEqual(*files)

    def test_damage_is_reported(self):
        whole = self.build("square.mlir")
        draw = random.Random(1)
        cases = [
            (b"", "not a Graft module"),
            (whole[:20], "damaged"),
            (whole[:-1], "damaged"),
            (whole + b"\n", "damaged"),
        ]
        cases.append((whole.replace(b"\r\n", b"\n"), "not a Graft module"))
        cases.append(
            (whole[:8] + struct.pack("<Q", 2) + whole[16:], "format version 2, and this Graft reads version 1")
        )
        for at in [*range(8, 48), *draw.sample(range(48, len(whole)), 40)]:
            cases.append((whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :], "damaged"))
        for contents, cause in cases:
            (self.folder / "bad.graft").write_bytes(contents)
            self.graft("run", "bad.graft", status=1, says=["bad.graft: ", cause])
        self.graft("run", "absent.graft", status=1, says=["absent.graft: cannot read it"])

    def test_only_the_suffix_makes_a_file_a_module(self):
        whole = self.build("square.mlir")
        for name in "m.onnx", "m.json", "m.mlir", "m":
            (self.folder / name).write_bytes(whole)
            self.graft("run", name, status=1, says=[name] if name == "m.json" else [name, "it is a module"])
        (self.folder / "M.GRAFT").write_bytes(whole)
        self.graft("run", "M.GRAFT")

    def test_a_modules_name_and_contents_go_together(self):
        self.graft("compile", "square.mlir", "-o", "implied.graft")
        self.assertEqual((self.folder / "implied.graft").read_bytes(), self.build("square.mlir"))
        self.graft("compile", "square.mlir", "--emit", "ir", "-o", "m.graft", status=2, says=["only a module"])

    def test_a_module_is_not_printed_on_a_terminal(self):
        ends = [self.enterContext(open(end, "wb")) for end in os.openpty()]  # noqa: SIM115
        command = [GRAFT, "compile", self.folder / "square.mlir", "--emit", "module"]
        done = subprocess.run(command, stdout=ends[1], stderr=subprocess.PIPE, timeout=60, check=False)
        self.assertEqual((done.returncode, b"give -o FILE" in done.stderr), (2, True))

    def test_sizes_cannot_be_fixed_afterwards(self):
        self.build("square.mlir")
        self.graft("compile", "square.mlir", "-o", "m.mlir")
        (self.folder / "x.npy").write_bytes(npy([1], [1]))
        self.graft("compile", "m.mlir", "--dim", "n=5", "-o", "other.graft", status=1, says=["no size can be fixed"])
        for stored in "m.graft", "m.mlir":
            self.graft("run", stored, "--dim", "n=5", says=["f32[5]"])
            self.graft("run", stored, "--dim", "k=5", status=1, says=["no symbolic dimension 'k'"])
            self.graft("run", stored, "--dim", "n=5", "--input", "x.npy", status=1, says=["no size can be fixed"])

    def test_what_needs_the_model_is_refused(self):
        self.build("square.mlir")
        self.graft("compile", "square.mlir", "-o", "m.mlir")
        for stored in "m.graft", "m.mlir":
            for flags in (
                ["--check"],
                ["--check-each"],
                ["--target", "interp"],
                ["--strict-math"],
                ["--no-fusion"],
                ["--explain"],
            ):
                self.graft("run", stored, *flags, status=1)
            self.graft("run", stored, "--target", "cuda-sim", status=1, says=["host", "cuda"])
        self.graft("compile", "m.graft", status=1, says=["holds no program"])

    def test_a_module_refuses_another_value_of_an_input_that_it_assumed(self):
        test = DATA / "operators/inputs_decide_ranks"
        (self.folder / "axes.npy").write_bytes(npy([1], [1], "<i8"))
        x, axes = sorted(test.glob("test_data_set_0/input_*"))
        first, second = (["--input", x, "--input", given] for given in (axes, "axes.npy"))
        self.build(test / "model.onnx", *first)
        self.graft("compile", test / "model.onnx", *first, "-o", "m.mlir")
        for stored in "m.graft", "m.mlir":
            self.graft("run", stored, *first)
            self.graft("run", stored, *second, status=1, says=["is compiled for another value"])

    @on_x86
    def test_a_module_for_another_processor(self):
        # Some toolchains, such as conda-forge's, link programs that need x86-64-v2 to start at all.
        probe = subprocess.run(["qemu-x86_64", "-cpu", "qemu64", GRAFT, "--version"], capture_output=True, check=False)
        oldest = "Nehalem" if b"ISA level is lower than required" in probe.stderr else "qemu64"
        for level, processor in ("x86-64", oldest), ("x86-64-v3", "Haswell"):
            self.build(RESNET / "model.onnx", "--cpu", level)
            self.check_results(RESNET, launcher=["qemu-x86_64", "-cpu", processor])
        self.run_program("qemu-x86_64", "-cpu", "Nehalem", GRAFT, "run", "m.graft", status=1, says=["lacks avx, avx2"])

    @on_x86
    def test_weights_are_packed_alike_on_a_processor_that_lacks_the_vectors(self):
        expected = self.build(RESNET / "model.onnx", "--cpu", "x86-64-v4")
        self.run_program(
            "qemu-x86_64", "-cpu", "Nehalem", GRAFT, "compile", RESNET / "model.onnx", "--cpu", "x86-64-v4",
            "--emit", "module", "-o", "other.graft",
        )  # fmt: skip
        self.assertEqual((self.folder / "other.graft").read_bytes(), expected)

    def test_a_module_for_several_gpus(self):
        self.build(BERT / "model.onnx", "--target", "cuda", "--arch", "sm_80,sm_120")
        self.check_results(BERT, "--target", "cuda-sim")
        self.build("square.mlir", "--target", "cuda", "--arch", "sm_100", "--arch", "sm_120")
        self.graft("run", "m.graft", "--target", "cuda-sim", status=1, says=["is sm_90", "only for sm_100 sm_120"])

    def test_a_warm_cache_needs_no_compiler(self):
        cache = {"GRAFT_CACHE_DIR": str(self.folder / "cache"), "GRAFT_CXX": ""}
        self.graft("run", "square.mlir", "--target", "host", status=1, says=["need a compiler"], PATH="", **cache)
        self.graft("run", "square.mlir", "--target", "host", **cache)
        self.graft("run", "square.mlir", "--target", "host", "--check", PATH="", **cache)

    def test_lowered_text_runs_in_either_form_and_with_any_line_ends(self):
        self.graft("compile", "square.mlir", "-o", "m.mlir")
        self.graft("opt", "m.mlir", "--generic", "-o", "generic.mlir")
        (self.folder / "saved.mlir").write_bytes(
            b"\xef\xbb\xbf" + (self.folder / "m.mlir").read_bytes().replace(b"\n", b"\r\n")
        )
        (self.folder / "x.npy").write_bytes(npy([2, 3], [2]))
        for name in "generic.mlir", "saved.mlir":
            self.graft("run", name, "--input", "x.npy", "--output-dir", "out")
            self.assertEqual(list(read_npy(self.folder / "out/0.npy")[-1]), [4, 9])
            shutil.rmtree(self.folder / "out")

    def test_a_plan_that_would_change_the_result_is_refused(self):
        (self.folder / "layer.mlir").write_text(LAYER)
        text = self.graft("compile", "layer.mlir")
        (inner, first), (outer, second), (result, _) = re.findall(r"exec.assign (%\d+) to (%\d+)", text)
        for old, new, cause in [
            (f"{outer} to {second}", f"{outer} to {first}", "still in use"),
            (f"{outer} to {second}", f"{outer} to {second} tile_local", "all of the tensor is needed"),
            (f"exec.assign {inner} to {first} tile_local", "", "no 'exec.assign'"),
            ("{output = 0}", "{output = 1}", "not that output"),
            ("{rows = 200", "{rows = 100", "cannot run on tiles of 100 rows"),
            ("lhs_layout = [0, 4, 1]", "lhs_layout = [4, 4, 1]", "does not fit its tensor"),
            ("input in0: f32[800]", "input in0: f32[900]", "for buffer #0"),
            ('kernel = "fused', 'kernel = "other', "which the program lacks"),
            (
                "  parallel ",
                "  parallel i < 1 { call system() }\n  parallel ",
                "calls 'system', which this target lacks",
            ),
        ]:
            self.assertIn(old, text)
            (self.folder / "m.mlir").write_text(text.replace(old, new))
            self.graft("run", "m.mlir", status=1, says=[cause])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
