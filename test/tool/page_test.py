"""page_test.py GRAFT DATA: opens the pages of `--html` in Chromium, and checks what it shows."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from formats import FLOAT, message, model, npy

GRAFT, DATA = (Path(word).resolve() for word in sys.argv[1:3])
BERT = DATA / "workloads/bert/model.onnx"
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
# The page allows no script, so one runs in a frame around it. It follows the last kernel's box, as a click does.
INSPECTOR = """<iframe src="page.html" width="1200" height="900"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = (query, root = page) => [...root.querySelectorAll(query)];
  const text = (query, root) => all(query, root).map(each => each.textContent);
  all("svg a.kernel").at(-1)?.dispatchEvent(new MouseEvent("click"));
  setTimeout(() => document.querySelector("pre").textContent = JSON.stringify({
    title: page.title, text: page.body.textContent, tags: all("*").map(each => each.localName),
    attributes: all("*").flatMap(each => each.getAttributeNames()),
    boxes: all("svg a").map(box => [text("title", box)[0], box.getBoundingClientRect()]),
    edges: all("svg path").map(edge => edge.dataset.edge),
    opened: text("details[open] .name"), lowered: text("#lowered pre")[0],
    nodes: all(".node").map(node => ({name: text(".name", node)[0], text: node.textContent, ms: text(".ms", node)[0],
                                      bandwidth: text(".bandwidth", node)[0], source: text(".source", node)[0]})),
    passes: all(".pass").map(pass => ({name: text(".name", pass)[0], added: text("ins", pass),
                                       removed: text("del", pass)})),
    first: text("#passes + details pre")[0],
  }), 500);
};
</script>"""
BRANCHES = """func.func @main(%c: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %y = flow.if %c : tensor<4xf32> then_branch {
    %a = prim.exp %x : tensor<4xf32>
    flow.yield %a
  } else_branch {
    %b = prim.neg %x : tensor<4xf32>
    flow.yield %b
  }
  %z = prim.tanh %y : tensor<4xf32>
  func.return %z
}
"""
LOOP = """func.func @main(%n: tensor<i64>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = prim.splat {value = 0 : i64, shape = []} : tensor<i64>
  %last, %y = flow.while %n, %x : tensor<i64>, tensor<4xf32> condition(%i: tensor<i64>, %u: tensor<4xf32>) {
    %more = prim.lt %zero, %i : tensor<i1>
    flow.yield %more
  } body(%j: tensor<i64>, %v: tensor<4xf32>) {
    %next = prim.neg %j : tensor<i64>
    %w = prim.exp %v : tensor<4xf32>
    flow.yield %next, %w
  }
  func.return %y
}
"""


def unnumbered(lines):
    return sorted(re.sub(r"%\d+", "%", line).rstrip("\n") for line in lines)


class Page(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def graft(self, *arguments, status=0):
        done = subprocess.run([GRAFT, *arguments], cwd=self.folder, capture_output=True, errors="replace", check=False)
        if "needs the CUDA" in done.stderr and os.environ.get("CI") != "true":
            self.skipTest(done.stderr)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def view(self):
        if BROWSER is None and os.environ.get("CI") != "true":
            self.skipTest("there is no Chromium")
        (self.folder / "inspector.html").write_text(INSPECTOR)
        flags = "--headless --no-sandbox --disable-background-networking --allow-file-access-from-files --dump-dom"
        command = [BROWSER, *flags.split(), "--virtual-time-budget=5000", f"--user-data-dir={self.folder}/browser"]
        command += ["--host-resolver-rules=MAP * ~NOTFOUND", (self.folder / "inspector.html").as_uri()]
        dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
        return json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", dom, re.DOTALL)[1]))

    def test_a_profile_with_its_graph_and_passes(self):
        printed = self.graft("run", BERT, "--target", "host", "--profile", "--explain", "--html", "page.html")
        page = self.view()
        profile = re.findall(r"^ *([\d.]+) +\d+ +([\d.]+)  (.+)$", printed, re.MULTILINE)
        self.assertGreater(len(profile), 20)
        shown = [(node["ms"], node["bandwidth"], node["name"]) for node in page["nodes"] if "ms" in node]
        self.assertEqual(shown, [(f"{ms} ms", f"{rate} GB/s", name) for ms, rate, name in profile])
        self.assertIn(re.search(r".* is not fused with .*", printed)[0], page["text"])

        kernels = [node for node in page["nodes"] if "fused_" in node["name"]]
        self.assertEqual(page["opened"], [kernels[-1]["name"]])
        self.assertRegex(kernels[-1]["text"], r"prim.sqrt: tensor<.*> \(LayerNormalization node '")
        source = self.graft("compile", BERT, "--emit", "source")
        sources = [node["source"] for node in kernels if "source" in node]
        self.assertEqual(len(sources), len({node["name"].removeprefix("+ ") for node in kernels}))
        for text in sources:
            self.assertIn(text, source)

        self.assertEqual(len(page["boxes"]), len(profile) + 3)
        self.assertGreater(len(page["edges"]), len(profile))
        boxes = [box for _, box in page["boxes"]]
        for i, a in enumerate(boxes):
            self.assertGreater(a["width"], 100)
            for b in boxes[:i]:
                self.assertTrue(abs(a["x"] - b["x"]) >= a["width"] or abs(a["y"] - b["y"]) >= a["height"])

        # The diffs, applied in turn, lead from the first program to the last.
        lines = unnumbered(page["first"].splitlines())
        for each in page["passes"]:
            for line in unnumbered(each["removed"]):
                lines.remove(line[2:])
            lines += [line[2:] for line in unnumbered(each["added"])]
        self.assertEqual(sorted(lines), unnumbered(page["lowered"].splitlines()))
        last = page["passes"][-1]
        self.assertEqual(last, {"name": "set-target", "added": ['+ exec.target {kind = "host"}\n'], "removed": []})

    def test_names_stay_text(self):
        name = "</title></pre></svg><script>document.title=1</script><img src=x onerror='a'>\"&amp;{}é"
        negate = message((1, name), (2, "y"), (3, name), (4, "Neg"))
        file = "<b>&lt;.onnx"
        (self.folder / file).write_bytes(model([negate], {name: (FLOAT, [name, 3])}))
        self.assertEqual(self.graft("compile", file, "--target", "cuda", "-o", "page.html"), "")
        page = self.view()
        self.assertEqual(page["title"], file)
        self.assertEqual([title for title, _ in page["boxes"]], [name, "fused_neg_0", "y"])
        self.assertIn(f"From Neg node '{name}'", page["nodes"][1]["text"])
        self.assertIn("__global__", page["nodes"][1]["source"])
        self.assertFalse({"script", "img", "b", "link"} & set(page["tags"]))
        self.assertFalse({"src", "onerror"} & set(page["attributes"]))

    def test_kernels_outside_fusion_list_their_ops(self):
        self.graft("compile", DATA / "operators/running_products/model.onnx", "--html", "page.html")
        scans = [node["text"] for node in self.view()["nodes"] if "fused_scan" in node["name"]]
        self.assertTrue(scans)
        for text in scans:
            self.assertEqual(re.findall(r"(prim\.\w+): tensor<.*?> \((\w+) node", text), [("prim.scan", "CumProd")])

        self.graft("compile", DATA / "workloads/resnet/model.onnx", "--target", "cuda", "--html", "page.html")
        kernels = [node["text"] for node in self.view()["nodes"] if "fused_conv" in node["name"]]
        self.assertGreater(len(kernels), 5)
        for text in kernels:
            self.assertEqual(len(re.findall(r"jit.conv: tensor<.*?> \(Conv node", text)), 1)
        self.assertRegex(kernels[0], r"jit.conv: .*prim.max: tensor<.*?> \(Relu node")

    def test_only_the_branch_that_ran_has_a_time(self):
        (self.folder / "m.mlir").write_text(BRANCHES)
        (self.folder / "c.npy").write_bytes(npy([False], [], "<b1"))
        (self.folder / "x.npy").write_bytes(npy([1, 2, 3, 4], [4]))
        self.graft("compile", "m.mlir", "-o", "m.graft")
        for stored, nodes in ("m.mlir", 6), ("m.graft", 2):
            self.graft("run", stored, "--target", "host", "--input", "c.npy", "--input", "x.npy", "--html", "page.html")
            page = self.view()
            self.assertEqual(len(page["nodes"]), nodes)
            timed = [node for node in page["nodes"] if "ms" in node]
            self.assertEqual([node["name"].split("_")[1] for node in timed], ["neg", "tanh"])
            self.assertEqual("prim.neg" in timed[0]["text"], stored == "m.mlir")

    def test_each_carried_value_has_its_own_edges(self):
        (self.folder / "m.mlir").write_text(LOOP)
        self.graft("compile", "m.mlir", "--no-fusion", "--html", "page.html")
        page = self.view()
        names = ["n", "x", *(title.split("_")[1] for title, _ in page["boxes"][2:-1]), "y"]
        edges = {">".join(names[int(end)] for end in edge.split()) for edge in page["edges"]}
        self.assertEqual(edges, set("n>lt neg>lt n>neg neg>neg x>exp exp>exp x>y exp>y lt>y".split()))

    def test_the_page_replaces_no_other_file_of_the_command(self):
        (self.folder / "m.mlir").write_text(BRANCHES)
        for command in "compile", "run":
            self.assertIn("would destroy", self.graft(command, "m.mlir", "--html", "m.mlir", status=1))
        self.assertIn("would replace", self.graft("compile", "m.mlir", "-o", "a", "--html", "./a", status=1))
        self.assertIn("would replace", self.graft("run", "m.mlir", "--report", "a", "--html", "a", status=1))
        self.assertEqual([path.name for path in self.folder.iterdir()], ["m.mlir"])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
