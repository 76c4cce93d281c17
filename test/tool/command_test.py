"""command_test.py GRAFT DATA: the command as a user meets it, with good input and with bad."""

import itertools
import json
import os
import pty
import random
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import unittest
import unittest.mock
import zipfile
from pathlib import Path

from formats import (
    BFLOAT16,
    FLOAT,
    INT32,
    INT64,
    STRING,
    external,
    function,
    message,
    model,
    node,
    npy,
    npz,
    read_npy,
    tensor,
)

GRAFT, DATA = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
NEGATE = [node("Neg", "x", "y")]
COUNT_DOWN = """func.func @main(%n: tensor<i64>) -> tensor<i64> {
  %zero = prim.splat {value = 0 : i64, shape = []} : tensor<i64>
  %one = prim.splat {value = 1 : i64, shape = []} : tensor<i64>
  %last = flow.while %n : tensor<i64> condition(%i: tensor<i64>) {
    %more = prim.lt %zero, %i : tensor<i1>
    flow.yield %more
  } body(%j: tensor<i64>) {
    %next = prim.sub %j, %one : tensor<i64>
    flow.yield %next
  }
  func.return %last
}
"""


class CommandTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="graft été ")))

    def file(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def graft(self, *arguments, status=0, says=()):
        result = subprocess.run([GRAFT, *arguments], cwd=self.folder, capture_output=True, timeout=120, check=False)
        text = (result.stdout + result.stderr).decode(errors="replace")
        self.assertIn(result.returncode, status if isinstance(status, tuple) else (status,), text)
        for part in says:
            self.assertIn(part, text)
        return text

    def run_model(self, contents, *inputs, flags=(), name="m.onnx", target="interp", **expected):
        """Gives the first output, if the run succeeds; a failed run must leave none."""
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        given = [word for i, data in enumerate(inputs) for word in ("--input", self.file(f"in {i}", data))]
        self.graft(
            "run", self.file(name, contents), "--target", target, "--output-dir", "out/é", *given, *flags, **expected
        )
        self.assertEqual((self.folder / "out").exists(), "status" not in expected)
        return None if "status" in expected else read_npy(self.folder / "out/é/0.npy")

    def refused(self, contents, *inputs, says, **options):
        self.run_model(contents, *inputs, status=1, says=says, **options)

    def test_wrong_usage_is_status_2(self):
        for arguments in [
            [],
            ["frobnicate"],
            ["run"],
            ["run", "m", "--target", "tpu"],
            ["run", "m", "--repeat", "0"],
            ["test"],
            ["run", "m", "--dim", "n"],
            ["run", "m", "--dim", "n=-1"],
            ["compile", "m", "--arch", "90"],
            ["compile", "m", "--target", "host", "--emit", "ptx"],
            ["opt", "--frobnicate"],
        ]:
            self.graft(*arguments, status=2)
        self.graft("--help", says=["opt", "compile", "run", "test"])

    def test_files_that_are_no_models(self):
        self.graft("run", "absent.onnx", status=1, says=["absent.onnx", "No such file"])
        self.graft("run", ".", status=1, says=["directory"])
        self.refused(b"", says=["m.onnx", "not an ONNX model"])
        self.refused(model(NEGATE, {"x": (FLOAT, [2])})[:-9], says=["m.onnx", "cut short"])
        self.refused("version https://git-lfs.github.com/spec/v1\n", says=["Git LFS"])
        self.refused("{", name="m.json", says=["m.json", "not valid JSON"])
        self.refused('{"a": 1}', name="m.json", says=["not a Paddle program"])
        self.refused("func.func @f() {\n  prim.what\n}", name="m.mlir", says=["m.mlir:2:3", "^"])

    def test_one_message_lists_all_unsupported_operators(self):
        nodes = [node("Trick", "x", "a"), node("Magic", "a", "b", "com.example"), node("Trick", "b", "y")]
        self.refused(model(nodes, {"x": (FLOAT, [2, 2])}), says=["unsupported operators: Trick, com.example.Magic\n"])

    def test_errors_name_the_node(self):
        x = {"x": (FLOAT, [2, 3])}
        self.refused(model([node("MatMul", "x x", "y")], x), says=["MatMul node for 'y'", "2x3xf32"])
        self.refused(model([node("Softmax", "x", "y", axis=5)], x), says=["Softmax node", "no axis 5"])
        wider = [tensor("shape", INT64, [1], (7, 5))]
        self.refused(model([node("Expand", "x shape", "y")], x, wider), says=["5 does not broadcast to 3"])
        self.refused(model([node("Relu", "x", "y", leak=1)], x), says=["attribute 'leak'"])
        self.refused(model([node("Add", "x z", "y")], x), says=["nothing computes its input 'z'"])
        self.refused(model([node("Neg", "y", "z"), node("Neg", "z", "y")], x), says=["cycle"])
        self.refused(model(NEGATE, {"x": (STRING, [1])}), says=["input 'x'", "string"])

    def test_nodes_out_of_order_and_inputs_without_rank(self):
        unsorted = model([node("Add", "a x", "y"), node("Mul", "x x", "a")], {"x": (FLOAT, None)})
        self.assertEqual(self.run_model(unsorted, npy([1, 2], [2, 1])), ((2, 1), [2, 6]))

    def test_small_files_that_declare_huge_things(self):
        huge = tensor("x", FLOAT, [2**30, 2**20], (9, b"1234"))
        self.refused(model(NEGATE, {}, [huge]), says=["initializer 'x'", "holds 4 bytes"])
        self.refused(model(NEGATE, {"x": (FLOAT, [2**40, 2**40])}), says=["too many elements"])
        self.refused(model(NEGATE, {"x": (FLOAT, [2**40])}), says=["16 GiB"])
        twice = [function(f"F{i}", [node(f"F{i + 1}", a, b, "local") for a, b in ("xt", "ty")]) for i in range(40)]
        call = [node("F0", "x", "y", "local")]
        self.refused(model(call, {"x": (FLOAT, [1])}, [], [*twice, function("F40", NEGATE)]), says=["expand to over"])
        self.refused(model(call, {"x": (FLOAT, [1])}, [], [function("F0", call)]), says=["nest more than"])

    def test_external_data_comes_only_from_the_models_folder(self):
        self.file("m/w.bin", b"?" + struct.pack("<2f", 1, 2))  # So that the floats are unaligned.
        self.file("secret.bin", struct.pack("<2f", 3, 4))
        (self.folder / "m/link.bin").symlink_to("../secret.bin")

        def stored(**entries):
            return model(NEGATE, {}, [external("x", [2], **entries)])

        self.assertEqual(
            self.run_model(stored(location="w.bin", offset=1), name="m/m.onnx", target="host")[1], [-1, -2]
        )
        for location in "../secret.bin", self.folder / "secret.bin", "link.bin":
            self.refused(stored(location=location), name="m/m.onnx", says=["outside the model's folder"])
        self.refused(stored(location="absent.bin"), name="m/m.onnx", says=["absent.bin", "no such file"])
        self.refused(stored(location="w.bin", offset=5, length=8), name="m/m.onnx", says=["cut short"])

    def test_tensor_files_as_people_save_them(self):
        negate = model(NEGATE, {"x": (FLOAT, [2, 3])})
        rows, floats = [1, 2, 3, 4, 5, 6], struct.pack("<6f", 1, 2, 3, 4, 5, 6)
        for data in [
            npy(rows, [2, 3], version=2),
            npy(rows, [2, 3], version=3),
            npy(rows, [2, 3], ">f4"),
            npy([1, 4, 2, 5, 3, 6], [2, 3], fortran=True),
            tensor("", FLOAT, [2, 3], (9, floats)),
            tensor("", FLOAT, [2, 3], (4, floats)),
        ]:
            self.assertEqual(self.run_model(negate, data), ((2, 3), [-1, -2, -3, -4, -5, -6]))
        self.assertEqual(self.run_model(model(NEGATE, {"x": (FLOAT, [])}), npy([7], [])), ((), [-7]))
        self.assertEqual(
            self.run_model(model(NEGATE, {"x": (BFLOAT16, [1])}), tensor("", BFLOAT16, [1], (5, 0x3FC0)))[1], [-1.5]
        )
        self.refused(negate, npy(rows, [2, 3])[:-1], says=["in 0", "23 bytes"])
        self.refused(negate, npy(rows, [2, 3]).replace(b"<f4", b"<U1"), says=["dtype '<U1'"])

    def test_other_element_types_convert_only_without_loss(self):
        narrow = model(NEGATE, {"x": (INT32, [2])})
        self.assertEqual(self.run_model(narrow, npy([1, -2], [2], "<i8"), says=["note", "i64 to i32"])[1], [-1, 2])
        self.assertEqual(
            self.run_model(model(NEGATE, {"x": (FLOAT, [1])}), npy([0.5], [1], "<f8"), says=["note"])[1], [-0.5]
        )
        self.refused(narrow, npy([1, 2**31], [2], "<i8"), says=["input 'x'", "2147483648", "does not fit i32"])
        self.refused(narrow, npy([1.5, 2], [2]), says=["holds f32"])

    def test_inputs_by_name_and_in_order(self):
        subtract = self.file("m.onnx", model([node("Sub", "a b", "y")], {"a": (FLOAT, []), "b": (FLOAT, [])}))
        one, five = self.file("v=1.npy", npy([1], [])), self.file("five.npy", npy([5], []))

        def run(*inputs, **expected):
            self.graft(
                "run",
                "--target=interp",
                "--output-dir=.",
                *(f"--input={each}" for each in inputs),
                subtract,
                **expected,
            )

        for inputs in [five, one], [f"b={one}", five], [f"b={one}", f"a={five}"]:
            run(*inputs)
            self.assertEqual(read_npy(self.folder / "0.npy")[1], [4])
        run(five, status=1, says=["input 'b' is not given"])
        run(five, f"c={one}", status=1, says=["no input 'c'", "'a', 'b'"])
        run(f"a={one}", f"a={one}", status=1, says=["twice"])

    def test_an_npz_file_gives_several_inputs(self):
        subtract = model([node("Sub", "a b", "y")], {"a": (FLOAT, []), "b": (FLOAT, [])})
        one, five = npy([1], []), npy([5], [], ">f8")
        for packing in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
            for files in [npz(packing, b=one, a=five)], [npz(packing, arr_0=five, arr_1=one)], [npz(b=one), five]:
                self.assertEqual(self.run_model(subtract, *files)[1], [4])
        both = npz(a=five, b=one)
        self.assertEqual(self.run_model(subtract, npz(a=npy([7], [], ">f8"), b=one) + both)[1], [4])  # as in NumPy
        self.refused(subtract, npz(a=one, c=one), says=["in 0", "no input 'c'"])
        self.refused(subtract, npz(), says=["input 'a' is not given"])
        self.refused(subtract, npz(a=one, b=one[:-1]), says=["in 0: b.npy", "3 bytes"])
        self.refused(subtract, npz(a=one, b=b"text"), says=["'b.npy' is not a .npy file"])
        self.refused(subtract, both[:-9], says=["cut short"])
        self.refused(subtract, both.replace(one, one[:-1] + b"x"), says=["'b.npy' is damaged"])
        size = both.rindex(b"PK\1\2") + 24
        self.refused(subtract, both[:size] + b"\xf0\xff\xff\x7f" + both[size + 4 :], says=["claims more data"])
        self.refused(subtract, flags=["--input", "a=" + self.file("both.npz", both)], says=["2 arrays, not one"])

    def test_an_npz_file_may_be_large_and_have_zip64_records_and_a_comment(self):
        values = [float(i * i % 1009) for i in range(100_000)]
        negate = model(NEGATE, {"x": (FLOAT, [len(values)])})
        for packing, limit in itertools.product([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED], [zipfile.ZIP64_LIMIT, 0]):
            with unittest.mock.patch.object(zipfile, "ZIP64_LIMIT", limit):
                archive = npz(packing, x=npy(values, [len(values)]))
            self.assertEqual(b"PK\6\6" in archive, limit == 0)
            commented = archive[:-2] + b"\5\0notes"
            self.assertEqual(self.run_model(negate, commented)[1], [-value for value in values])
            damaged = archive[:1000] + bytes([archive[1000] ^ 16]) + archive[1001:]
            self.refused(negate, damaged, says=["'x.npy' is damaged"])

    def test_options_are_read_in_each_usual_spelling(self):
        self.file("-m.mlir", COUNT_DOWN)
        for flags in ["-o", "out"], ["-oout"], ["--output=out"], ["--output", "out"]:
            self.graft("opt", *flags, "--", "-m.mlir")
            self.assertIn("flow.while", (self.folder / "out").read_text())
            (self.folder / "out").unlink()
        for flags, cause in [
            (["--seed"], "--seed needs N"),
            (["--seed", "1x"], "--seed: expected a number from 0 to"),
            (["--rtol", "nan"], "not 'nan'"),
            (["--seed", "1", "--seed=2"], "--seed: it is given twice"),
            (["--report="], "--report needs FILE"),
            (["--html", "p", "--target", "interp"], "--html: the interpreter has no kernels"),
            (["--html", "/dev/stdout", "--report", "-"], "--html: the report takes the standard output"),
            (["--check=no"], "--check takes no value"),
            (["--output", "y"], "there is no option --output"),
            (["other.onnx"], "'other.onnx' is not expected"),
        ]:
            self.graft("run", "m.onnx", *flags, status=2, says=[cause])
        self.graft("run", "--help", says=["Usage: graft run [OPTIONS] MODEL", "--output-dir DIR"])

    def test_pb_files_go_by_their_own_names(self):
        subtract = model([node("Sub", "a b", "y")], {"a": (FLOAT, [1]), "b": (FLOAT, [1])})
        for name, value in ("a", 5), ("b", 2), ("other", 1):
            self.file(f"{name}.pb", tensor(name, FLOAT, [1], (9, struct.pack("<f", value))))
        for given, expected in ("b.pb a.pb", 3), ("other.pb a.pb", 4), ("a=b.pb b=a.pb", -3):
            flags = [word for name in given.split() for word in ("--input", name)]
            self.assertEqual(self.run_model(subtract, flags=flags)[-1], [expected])
        (self.folder / "t/test_data_set_0").mkdir(parents=True)
        self.file("t/model.ONNX", subtract)
        for file, name, value in ("input_0.pb", "b", 2), ("input_1.PB", "a", 5), ("output_0.pb", "y", 3):
            self.file(f"t/test_data_set_0/{file}", tensor(name, FLOAT, [1], (9, struct.pack("<f", value))))
        self.graft("test", "t", "--target", "interp", says=["1 passed"])

    def test_an_initializer_that_is_an_input_is_overridden_by_name(self):
        two = tensor("b", FLOAT, [1], (9, struct.pack("<f", 2)))
        subtract = model([node("Sub", "a b", "y")], {"b": (FLOAT, [1]), "a": (FLOAT, [1])}, initializers=[two])
        self.assertEqual(self.run_model(subtract, npy([5], [1]))[-1], [3])
        flags = ["--input", "b=" + self.file("b.npy", npy([1], [1])), "--check"]
        self.assertEqual(self.run_model(subtract, npy([5], [1]), flags=flags)[-1], [4])

    def test_no_output_replaces_a_file_that_the_command_reads(self):
        weights = external("w", [1], location="w.bin")
        files = {
            "m.onnx": model([node("Add", "x w", "y")], {"x": (FLOAT, [1])}, initializers=[weights]),
            "w.bin": struct.pack("<f", 2),
            "0.npy": npy([1], [1]),
        }
        for name, contents in files.items():
            self.file(name, contents)
        (self.folder / "link").symlink_to("m.onnx")
        (self.folder / "twin").hardlink_to(self.folder / "w.bin")
        run = ["run", "m.onnx", "--target", "interp", "--input", "x=0.npy"]
        for name in *files, "link", "twin":
            self.graft("compile", "m.onnx", "--input", "0.npy", "-o", name, status=1, says=["would destroy"])
            self.graft(*run, "--report", f"./{name}", status=1, says=["would destroy"])
        self.graft(*run, "--output-dir", ".", status=1, says=["would destroy"])
        self.graft(*run, "--output-dir", "out", "--report", "out/0.npy", status=1, says=["replace another output"])
        self.graft("reduce", "m.onnx", "-o", "w.bin", "--", "false", status=1, says=["would destroy"])
        self.assertEqual({name: (self.folder / name).read_bytes() for name in files}, files)

    def test_opt_replaces_its_file_only_by_the_program(self):
        self.file("m.mlir", COUNT_DOWN)
        for flags in ("--reproducer", "m.mlir"), ("--list-passes", "-o", "m.mlir"):
            self.graft("opt", "m.mlir", *flags, status=1, says=["would destroy"])
        self.graft("opt", "m.mlir", "-o", "m.mlir")
        self.assertIn("flow.while", (self.folder / "m.mlir").read_text())

    def test_dev_stdout_is_appended_to(self):
        log = self.folder / self.file("log", "kept\n")
        with log.open("a") as out:
            command = [GRAFT, "compile", self.file("m.mlir", COUNT_DOWN), "-o", "/dev/stdout"]
            subprocess.run(command, cwd=self.folder, stdout=out, check=True)
        self.assertRegex(log.read_text(), r"(?s)^kept\n.*flow.while")

    def test_a_rewritten_file_keeps_its_mode(self):
        self.file("COUNT.MLIR", COUNT_DOWN)
        self.graft("compile", "COUNT.MLIR", "--emit", "loops", "-o", "K.LOOPS")
        for command in ("compile", "COUNT.MLIR"), ("opt", "COUNT.MLIR"), ("opt", "K.LOOPS"):
            for mode in 0o600, 0o666:
                (self.folder / self.file("out", "")).chmod(mode)
                self.graft(*command, "-o", "out")
                self.assertEqual((self.folder / "out").stat().st_mode & 0o777, mode)
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["COUNT.MLIR", "K.LOOPS", "out"])

    def test_sizes_that_do_not_fit_are_named(self):
        add = model([node("Add", "a b", "y")], {"a": (FLOAT, ["batch"]), "b": (FLOAT, ["batch"])})
        loose = model([node("Add", "a b", "y")], {"a": (FLOAT, ["m"]), "b": (FLOAT, ["n"])})
        gather = model([node("Gather", "a b", "y")], {"a": (FLOAT, [2]), "b": (INT64, [1])})
        two, three = npy([1, 2], [2]), npy([1, 2, 3], [3])
        for target in "interp", "host":
            self.refused(add, two, three, target=target, says=['input "b"', "axis 0 is 3, not batch = 2"])
            self.refused(add, two, npy([1, 2], [1, 2]), target=target, says=["[1, 2]", "[batch]"])
            self.refused(loose, two, three, target=target, says=["Add node", "m = 2", "n = 3"])
            self.refused(gather, two, npy([2], [1], "<i8"), target=target, says=["Gather node", "out of range"])
        self.refused(add, two, two, flags=["--dim", "batch=3"], says=["is 2, not 3"])
        self.refused(add, flags=["--dim", "bach=3"], says=["no symbolic dimension 'bach'", "'batch'"])

    def test_a_new_size_needs_no_compilation(self):
        text = """func.func @f(%x: tensor<?xf32, "n">) -> tensor<?xf32, "n"> {
            %y = prim.neg %x : tensor<?xf32, "n">
            return %y
        }"""
        flags = ["--report", "r.json", "--cache-dir", "cache", "--check", "--repeat", "3"]
        for size, compilations in (2, 1), (5, 0):
            self.assertEqual(
                self.run_model(text, npy([1] * size, [size]), name="m.mlir", target="host", flags=flags)[1], [-1] * size
            )
            report = json.loads((self.folder / "r.json").read_text())
            counts = {
                "target": "host",
                "kernels": 1,
                "library_calls": 0,
                "interpreted_ops": 0,
                "compilations": compilations,
            }
            times = {key: report[key] for key in ("passes_ms", "compile_ms", "run_ms")}
            self.assertEqual(report, counts | times | {"arena_bytes": 0})
        self.assertEqual(self.run_model(text, name="m.mlir", flags=["--dim", "n=3"])[0], (3,))

    def test_compile_writes_all_or_nothing(self):
        reduce = self.file(
            "m.onnx", model([node("ReduceSum", "x axes", "y")], {"x": (FLOAT, [2, 3]), "axes": (INT64, [1])})
        )
        self.graft("compile", reduce, "-o", "k.cu", status=1, says=["ReduceSum node", "input 'axes'"])
        self.assertFalse((self.folder / "k.cu").exists())
        inputs = [
            "--input",
            self.file("x.npy", npy([0] * 6, [2, 3])),
            "--input",
            self.file("a.npy", npy([1], [1], "<i8")),
        ]
        self.graft("compile", reduce, *inputs, "--target", "cuda", "--emit", "source", "-o", "k.cu")
        self.assertIn("__global__", (self.folder / "k.cu").read_text())
        self.graft("compile", reduce, *inputs, "-o", "absent/k.mlir", status=1, says=["absent/k.mlir"])

    def test_explain_and_dot_show_the_kernels(self):
        bert = [DATA / "workloads/bert/model.onnx", "--dim", "batch=2", "--dim", "seq=7", "--strict-math"]
        lines = self.graft("compile", *bert, "--explain", "-o", "ir").splitlines()
        kernels = [line for line in lines if line.startswith("kernel ")]
        self.assertEqual(len(kernels), (self.folder / "ir").read_text().count("jit.kernel"))
        self.assertEqual(sum(line.startswith("matmul ") for line in lines), 16)
        gelu = next(line for line in kernels if " erf " in line)
        self.assertIn(f"bytes in {(14 + 1) * 64 * 4}, out {14 * 64 * 4}", gelu)
        drawing = self.graft("compile", *bert, "--emit", "dot", says=["digraph", "prim.erf"])
        self.assertEqual(drawing.count('{\nlabel="fusion.kernel"'), len(kernels))

    def test_a_slow_compilation_shows_progress_on_a_terminal(self):
        slow = self.folder / self.file("slow", '#!/bin/sh\n[ "$1" = --version ] || sleep 2.5\nexec c++ "$@"\n')
        slow.chmod(0o755)
        ours, theirs = pty.openpty()
        command = [GRAFT, "run", DATA / "workloads/swiglu/model.onnx", "--target", "host"]
        environment = os.environ | {"GRAFT_CXX": str(slow), "GRAFT_CACHE_DIR": str(self.folder / "cache")}
        subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=theirs, check=True)
        os.write(theirs, b"end")
        shown = b""
        while not shown.endswith(b"end"):
            shown += os.read(ours, 4096)
        os.close(ours)
        os.close(theirs)
        self.assertIn(b"building kernels", shown)
        self.assertTrue(shown.endswith(b"\r\x1b[Kend"))

    def test_test_tells_wrong_from_refused(self):
        for name, expected in ("good", -1), ("bad", -1.01), ("broken", -1):
            self.file(f"{name}/model.onnx", model(NEGATE, {"x": (FLOAT, [1])})[: 9 if name == "broken" else None])
            self.file(f"{name}/test_data_set_0/input_0.npy", npy([1], [1]))
            self.file(f"{name}/test_data_set_0/output_0.npy", npy([expected], [1]))
        text = self.graft(
            "test",
            ".",
            "--target",
            "interp",
            status=1,
            says=["bad: wrong", "first at [0]: -1, not -1.0", "broken: refused"],
        )
        self.assertTrue(text.endswith("1 passed, 2 failed\n"))
        self.graft("test", "good/test_data_set_0", status=1, says=["no model.onnx"])

    def test_paddle_parameters_must_belong_to_the_program(self):
        program, parameters = (
            (DATA / "paddle/encoder" / name).read_bytes() for name in ("model.json", "model.pdiparams")
        )
        self.refused(program, name="m.json", says=["m.pdiparams", "No such file"])
        other = (DATA / "paddle/convnet/model.pdiparams").read_bytes()
        for damaged, why in (
            (parameters[:-1], "cut short"),
            (parameters + b"x", "another program"),
            (other, "another program"),
        ):
            self.file("m.pdiparams", damaged)
            self.refused(program, name="m.json", says=["m.pdiparams", why])
        self.refused(
            program.replace(b"1.gelu", b"1.fft").replace(b"1.tanh", b"1.svd"),
            name="m.json",
            says=["operators: fft, svd"],
        )
        self.file("m.pdiparams", parameters)
        self.assertEqual(
            self.run_model(b"\xef\xbb\xbf" + program, name="m.json", flags=["--dim", "ids.1=3"])[0], (8, 3, 16)
        )

    def test_a_huge_result_of_a_small_file_is_refused_at_once(self):
        shape = tensor("shape", INT64, [2], (7, 2**25), (7, 2**25))
        zero = tensor("zero", INT64, [], (7, 0))
        for last in node("Neg", "big", "y"), node("CumSum", "big zero", "y"):
            huge = model([node("ConstantOfShape", "shape", "big"), last], {}, [shape, zero])
            for target in "interp", "host":
                self.refused(huge, target=target, says=["memory"])
        self.refused(model(NEGATE, {"x": (FLOAT, [1] * 33)}), says=["rank above 32"])

    def test_loops_stop_at_a_limit_on_request(self):
        for target in "interp", "host":
            options = {"name": "m.mlir", "target": target}
            three = npy([3], [], "<i8")
            self.assertEqual(self.run_model(COUNT_DOWN, three, flags=["--max-trips", "3"], **options), ((), [0]))
            self.refused(COUNT_DOWN, three, flags=["--max-trips", "2"], says=["limit of 2 trips"], **options)

    def test_check_each_passes_a_model_and_holds_it_to_the_tolerance(self):
        path = DATA / "workloads/masked_softmax/model.onnx"
        self.graft("run", path, "--target", "host", "--check-each", says=["no pass and no kernel changes"])
        exact = ["--rtol", "0", "--atol", "0"]
        self.graft("run", path, "--target", "host", "--check-each", *exact, status=1, says=["kernel 'fused_"])
        self.graft("run", path, "--target", "interp", "--check-each", status=1, says=["choose a device"])

    def test_reduce_keeps_just_what_fails(self):
        nodes = [node(kind, f"t{i}", f"t{i + 1}") for i, kind in enumerate(["Neg", "Exp", "Abs"] * 4)]
        nodes += [node("Gather", "t12 far", "picked"), node("Exp", "picked", "y")]
        self.file("m.onnx", model(nodes, {"t0": (FLOAT, [4])}, [tensor("far", INT64, [], (7, 9))]))
        run = ["--", GRAFT, "run", "{}", "--target", "interp"]
        self.graft("reduce", "m.onnx", "-o", "small.mlir", "--match", "out of range", *run)
        self.graft("run", "small.mlir", "--target", "interp", status=1, says=["out of range"])
        self.assertEqual((self.folder / "small.mlir").read_text().count(" = prim."), 2)
        self.graft("reduce", "m.onnx", "--match", "other", *run, status=1, says=["does not write 'other'"])
        self.graft("reduce", "m.onnx", "--", "true", status=1, says=["must fail", "status 0"])
        self.graft("reduce", "m.onnx", "--", "./absent", status=1, says=["could not be started"])

    def test_reduce_takes_ops_that_it_does_not_know(self):
        lines = ['%0 = "a.source"() : () -> i32', *(f'%{i + 1} = "a.op{i}"(%{i}) : (i32) -> i32' for i in range(30))]
        self.file("m.mlir", "\n".join(lines))
        self.graft("reduce", "m.mlir", "-o", "small.mlir", "--", "awk", "/op17/ { exit 3 }")
        self.assertEqual(re.findall(r'"a\.(\w+)"', (self.folder / "small.mlir").read_text()), ["source", "op17"])

    def test_names_in_a_model_stay_text(self):
        name = '*/"}\n#error\tMARK\\;$(x)\x1b[2J../é{}%s'
        one = message((1, name), (1, "index"), (2, "y"), (3, name), (4, "Gather"))
        hostile = self.file("m.onnx", model([one], {name: (FLOAT, [name, 4]), "index": (INT64, [2])}))
        for target in "host", "cuda":
            self.assertNotIn("MARK", self.graft("compile", hostile, "--target", target, "--emit", "source"))
        text = self.graft("run", hostile, "--target", "host", "--check", "--cache-dir", "cache", "--output-dir", "out")
        self.assertNotIn("\x1b", text)
        self.assertEqual({path.name for path in self.folder.iterdir()}, {"m.onnx", "cache", "out"})
        self.assertFalse([path for path in self.folder.rglob("*") if "MARK" in path.name])
        table, index = self.file("a.npy", npy([0] * 4, [1, 4])), self.file("b.npy", npy([5, 5], [2], "<i8"))
        for inputs in (table, index), (index, index):
            given = ["--input", inputs[0], "--input", inputs[1]]
            self.assertNotIn("\x1b", self.graft("run", hostile, "--target", "host", *given, status=1, says=["MARK"]))

        self.graft("compile", hostile, "-o", "m.mlir")
        self.graft("compile", hostile, "--emit", "module", "-o", "m.graft")
        for stored in "m.mlir", "m.graft":
            self.assertNotIn("\x1b", self.graft("run", stored, *given, status=1, says=["MARK"]))
        self.assertEqual(self.graft("opt", "m.mlir"), (self.folder / "m.mlir").read_text())
        outside_strings = re.sub(r'"(?:[^"\\]|\\.)*"', "", self.graft("opt", "m.mlir", "--emit", "dot"))
        self.assertNotIn("MARK", outside_strings)

    def test_damaged_models_never_crash(self):
        draw = random.Random(1)
        for path in sorted(DATA.glob("operators/*/model.onnx")) * 5:
            data = bytearray(path.read_bytes())
            data[draw.randrange(len(data))] = draw.choice([0, 1, 2, 3, 7, 127, 255])
            self.graft("run", self.file("m.onnx", bytes(data)), "--target", "interp", status=(0, 1))


unittest.main(argv=sys.argv[:1] + sys.argv[3:])
