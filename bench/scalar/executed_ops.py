"""Runs a scalar program with MLIR 22's own tools, and counts the ops that it executes.

Constants and unconditional branches are free. Needs Debian's mlir-22-tools and libmlir-22-dev.
"""

import hashlib
import re
import subprocess

UTILS = "/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so"
FREE = re.compile(r"arith\.constant|ub\.poison|^\s*cf\.br ")
SUPPORT = """
memref.global @executed : memref<i64> = dense<0>
func.func private @printI64(i64)
func.func private @printNewline()
func.func @emit(%x: i64) {
  func.call @printI64(%x) : (i64) -> ()
  func.call @printNewline() : () -> ()
  return
}
func.func @count(%n: i64) {
  %cell = memref.get_global @executed : memref<i64>
  %old = memref.load %cell[] : memref<i64>
  %new = arith.addi %old, %n : i64
  memref.store %new, %cell[] : memref<i64>
  return
}
func.func @entry() {
  %size = arith.constant 50000000 : index
  %first = arith.constant 0 : index
  %one = arith.constant 1 : i64
  %heap = memref.alloc(%size) : memref<?xi64>
  memref.store %one, %heap[%first] : memref<?xi64>
  CALL
  %cell = memref.get_global @executed : memref<i64>
  %total = memref.load %cell[] : memref<i64>
  func.call @emit(%total) : (i64) -> ()
  return
}
"""


def tool(*args: str, text: str) -> str:
    done = subprocess.run(args, input=text, capture_output=True, text=True, timeout=60)
    if done.returncode:
        raise RuntimeError(f"{args[0]} exits with {done.returncode}: {done.stderr[:300]}")
    return done.stdout


def counting(module: str) -> str:
    """The module's functions, with each block adding its ops to the count before it ends."""
    lines, ops = [], 0
    for n, line in enumerate(module.strip().splitlines()[1:-1]):
        if "func.func private @emit" in line:
            continue
        if line.startswith("    "):
            ops += not FREE.search(line)
        if re.match(r"\s+(cf\.(br|cond_br|switch)|return)\b", line):
            lines.append(f"%n{n} = arith.constant {ops} : i64\nfunc.call @count(%n{n}) : (i64) -> ()")
            ops = 0
        lines.append(line)
    return "\n".join(lines)


def measure(original: str, program: str) -> tuple[int, str]:
    """The count, and a digest of the output. The first line of `original` has the arguments of `@f_main`."""
    values = [v.strip() for v in original.splitlines()[0].split(":", 1)[1].split(",") if v.strip()]
    types = ["memref<?xi64>"] + [v.split(" : ")[1] if ":" in v else "i1" for v in values]
    names = ["%heap"] + [f"%x{n}" for n in range(len(values))]
    call = "".join(f"%x{n} = arith.constant {v}\n" for n, v in enumerate(values))
    call += f"func.call @f_main({', '.join(names)}) : ({', '.join(types)}) -> ()"
    flat = tool("mlir-opt-22", "--convert-scf-to-cf", text=program)
    lowered = tool("mlir-opt-22", "--convert-to-llvm", "--reconcile-unrealized-casts",
                   text=counting(flat) + SUPPORT.replace("CALL", call))
    *output, count = tool("mlir-runner-22", "-e", "entry", "--entry-point-result=void",
                          f"--shared-libs={UTILS}", text=lowered).split()
    return int(count), hashlib.sha256(" ".join(output).encode()).hexdigest()[:12]
