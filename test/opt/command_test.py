"""The opt command on generated text: command_test.py OPT"""

import random
import re
import resource
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from shapes import SHAPES

OPT = sys.argv.pop(1)
HERE = Path(__file__).parent
LINE_ENDS = ("\n", "\r\n", "\r")


def run(text, *arguments, **options):
    data = text if isinstance(text, bytes) else text.encode()
    return subprocess.run([OPT, *arguments], input=data, capture_output=True, check=False, **options)


def opt(text, *arguments, **options):
    result = run(text, *arguments, **options)
    assert result.returncode == 0, result.stderr.decode()[:2000]
    return result.stdout.decode()


def sample(name):
    return (HERE / name).read_text().partition("// EXPECT:")[0]


class Text(unittest.TestCase):
    def test_both_forms_read_back(self):
        for name in ("forms.mlir", "unregistered.mlir", "canonicalize.mlir", "inline.mlir"):
            generic = opt(sample(name), "--allow-unregistered", "--generic")
            short = opt(generic, "--allow-unregistered")
            self.assertEqual(opt(short, "--allow-unregistered", "--generic"), generic)

    def test_line_ends_marks_tabs_and_comments_do_not_matter(self):
        for name in ("forms.mlir", "unregistered.mlir"):
            text = sample(name)
            saved = (
                "\ufeff" + text.replace("\n  ", "\n\t").replace(" = ", "\t=\t").replace("\n", " // é }\r\n").rstrip()
            )
            self.assertEqual(opt(saved, "--allow-unregistered"), opt(text, "--allow-unregistered"))
        self.assertIn(b"UTF-16", run("func.func @f()".encode("utf-16")).stderr)

    def test_lines_may_end_in_cr_or_crlf(self):
        checked = "// expected-error @+2 {{%1 is not defined}}\n\nsample.sink %1\n// -----\nsample.sink\n"
        cases = [(sample(name), "--locations") for name in ("forms.mlir", "unregistered.mlir", "caret.mlir")]
        cases += [(sample("errors.mlir"), "--split-input-file"), (sample("misspelt.mlir"), "--split-input-file")]
        cases += [(checked, "--split-input-file --verify-diagnostics"), ('sample.sink {a = "open}\n// "\n', "")]
        cases += [("#a = 1\n#b = #other.b<1\n2>\nsample.sink\n%0 = sample.load : i64\n", "")]
        cases += [("// pipeline: dce\n%0 = sample.load : i64\n", "--replay")]
        for text, flags in cases:
            results = [run(text.replace("\n", end), "--allow-unregistered", *flags.split()) for end in LINE_ENDS]
            self.assertTrue(results[0].stdout or results[0].stderr or flags == "--replay")
            for result in results[1:]:
                self.assertEqual((result.stdout, result.stderr), (results[0].stdout, results[0].stderr))
        self.assertIn('"a\rb"', opt('sample.sink {text = "a\rb"}\n'))

    def test_damaged_text_is_refused_with_a_place(self):
        generator = random.Random(1)
        parts = []
        for name in ("forms.mlir", "unregistered.mlir", "canonicalize.mlir"):
            text = sample(name).replace("// RUN", "//")
            parts += [text[:end] for end in range(0, len(text), 3)]
            for _ in range(700):
                at = generator.randrange(len(text))
                parts.append(text[:at] + generator.choice(["", *'%^#!"(){}<>[],:=0@\\\0']) + text[at + 1 :])
        result = run(
            "\n// -----\n".join(parts), "--split-input-file", "--allow-unregistered", "-p", "canonicalize,cse,dce"
        )
        self.assertEqual(result.returncode, 1)
        self.assertEqual(result.stdout.count(b"// -----\n"), len(parts) - 1)
        self.assertEqual(re.findall(rb"^error:.*", result.stderr, re.MULTILINE), [])

    def test_types_that_nest_without_end_are_refused(self):
        for text in ("%0 = sample.const 1 : " + "(" * 100_000, "!a = !a\n%0 = sample.const 1 : !a"):
            self.assertIn(b"at most 200 deep", run(text).stderr)
        doubling = "".join(f"!a{i + 1} = (!a{i}, !a{i}) -> ()\n" for i in range(50))
        self.assertIn(b"too much", run("!a0 = i1\n" + doubling + "%0 = sample.const 1 : !a50").stderr)

    def test_expectations_that_differ_are_reported(self):
        result = run("// expected-warning @+1 {{something}}\nsample.sink %1", "--verify-diagnostics")
        self.assertEqual(result.returncode, 1)
        self.assertIn(b":2:13: error: unexpected error: %1 is not defined", result.stderr)
        self.assertIn(b':1:4: error: the expected warning "something" did not come', result.stderr)


class Scale(unittest.TestCase):
    def test_shapes_that_invite_quadratic_time(self):
        for shape in SHAPES:
            with self.subTest(shape.__name__):
                text, pipeline, word, count = shape(50_000)
                self.assertEqual(opt(text, "--allow-unregistered", "-p", pipeline).count(word), count)

    def test_20000_nested_regions(self):
        depth = 20_000
        text = "func.func @f(%a: i64) {\n" + "sample.group body {\n" * depth + "sample.sink %a\n"
        generic = opt(text + "sample.yield\n}\n" * depth + "return\n}", "--generic")
        self.assertEqual(opt(generic, "-p", "inline,cse").count("sample.group"), depth)

    def test_a_chain_of_a_million_values(self):
        chain = "".join(f"%{i + 1} = arith.addi %{i}, %c : i64\n" for i in range(1_000_000))
        text = "func.func @f(%0: i64) -> i64 {\n%c = arith.constant 1 : i64\n" + chain
        self.assertIn("arith.constant 1000000 :", opt(text + "return %1000000\n}", "-p", "cse,canonicalize"))
        self.assertEqual(opt(text + "return %0\n}", "-p", "dce").count("\n"), 3)

    def test_values_are_numbered_in_order(self):
        count = 100_100
        numbers = re.findall(r"%(\w+)", opt("".join(f"%v{i} = sample.load : i64\n" for i in range(count))))
        self.assertTrue(numbers == [str(i) for i in range(count)])

    def test_a_chain_of_100000_blocks(self):
        blocks = "".join(f"sample.sink %a\nsample.branch [^b{i}, ^end]\n^b{i}:\n" for i in range(100_000))
        text = "func.func @f(%a: i64) {\n" + blocks + "return\n^end:\nreturn\n}"
        self.assertEqual(opt(text, "-p", "cse,dce").count("sample.branch"), 100_000)

    def test_limited_address_space(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (100 << 20, 100 << 20))

        self.assertEqual(opt(sample("forms.mlir"), preexec_fn=limit), opt(sample("forms.mlir")))
        result = run("sample.sink\n" * 3_000_000, preexec_fn=limit)
        self.assertEqual((result.returncode, result.stderr[:6]), (1, b"error:"))


class Files(unittest.TestCase):
    def test_a_failure_keeps_the_output_and_can_be_replayed(self):
        with tempfile.TemporaryDirectory() as folder:
            output, reproducer = Path(folder, "out é.mlir"), Path(folder, "again.mlir")
            output.write_text("before")
            first = run(sample("debugging.mlir"), "-p", "canonicalize,refuse", "-o", output, "--reproducer", reproducer)
            self.assertEqual((first.returncode, output.read_text()), (1, "before"))
            again = run("", reproducer, "--replay")
            self.assertEqual(again.stderr.splitlines()[0], first.stderr.splitlines()[0])
            self.assertEqual(sorted(Path(folder).iterdir()), [reproducer, output])

    def test_statuses(self):
        for arguments, status in [(["absent.mlir"], 1), (["--load", "absent.so"], 1), (["--threads", "0"], 2)]:
            result = run("", *arguments)
            self.assertEqual(result.returncode, status)
            self.assertIn(arguments[-1].encode(), result.stderr)


unittest.main()
