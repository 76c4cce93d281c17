// RUN: -p canonicalize --stats
// RUN: -p canonicalize --max-rewrites 1
// RUN: -p func.func(cse,dce,canonicalize) --print-on-change -o /dev/null
// RUN: -p canonicalize,inline -O 0 --emit dot
// RUN: -p cycle
// RUN: -p cycle{max-sweeps=1} --explain --max-rewrites 1 -o /dev/null
// RUN: -p refuse --reproducer -
// RUN: -p func.func(cse,unheard-of)
func.func @f(%a: i64) {
  %0 = arith.constant 0 : i64
  %1 = arith.addi %a, %0 : i64
  %2 = arith.xori %1, %a : i64
  %3 = sample.add %2, %2 : i64
  sample.sink %3
  return
}
// EXPECT:
// with: -p canonicalize --stats
// | canonicalize: runs 1, changed 1, rewrites 2
// | 1 add-zero
// | 1 xor-self
// | never fired: CompareAsIntegers, CompareThroughOperand, ConstantToTheRight, DropCarriedValues, DropIfResults, DropNeedlessCases, DropShortFor, DropTrueAssert, DropWhileValues, HighHalfOfProduct, HoistConstant, MergeAdjacentIfs, MergeNestedIfs, NarrowComparison, PropagatePoison, RecognizeSelect, SimplifyCondBr, SimplifyCondition, UseWhileCondition, add-add-constants, add-mul-minus-one, add-negated, add-sub, add-sub-constants, and-and, and-and-constants, and-cmp-cmp, and-complement, and-ones, and-or, and-self, and-zero, arith.addf, arith.addui_extended, arith.andi, arith.bitcast, arith.divf, arith.extf, arith.extsi, arith.extui, arith.index_cast, arith.index_castui, arith.mulf, arith.mulsi_extended, arith.mului_extended, arith.ori, arith.sitofp, arith.subf, arith.truncf, arith.trunci, arith.uitofp, arith.xori, ceildivs-of-zero, ceildivs-one, ceildivs-self, ceildivu-of-zero, ceildivu-one, ceildivu-self, cmp-false, cmp-not-false, cmp-not-true, cmp-self, cmp-sub-zero, cmp-true, divs-mul, divs-of-zero, divs-one, divs-self, divu-mul, divu-of-zero, divu-one, divu-self, floordiv-of-zero, floordiv-one, floordiv-self, maxs-greatest, maxs-least, maxs-self, maxu-ones, maxu-self, maxu-zero, memref.alloc, memref.alloca, mins-greatest, mins-least, mins-self, minu-ones, minu-self, minu-zero, mul-mul-constants, mul-one, mul-zero, or-and, or-cmp-cmp, or-complement, or-ones, or-or, or-or-constants, or-self, or-zero, rems-of-zero, rems-one, rems-self, remu-of-zero, remu-one, remu-self, select-bool, select-else-select, select-eq, select-eq-swapped, select-ne, select-ne-swapped, select-not, select-not-bool, select-select, shl-of-zero, shl-zero, shrs-of-ones, shrs-of-zero, shrs-self, shrs-zero, shru-of-zero, shru-self, shru-zero, sub-add, sub-add-constants, sub-add-self, sub-constant, sub-mul-divsi, sub-mul-divsi-constant, sub-mul-divui, sub-negated, sub-self, sub-sub, sub-sub-constants, sub-sub-self, sub-zero, xor-cmp, xor-xor, xor-xor-constants, xor-zero
// | func.func @f(%0: i64) {
// |   %1 = arith.constant 0 : i64
// |   %2 = sample.add %1, %1 : i64
// |   sample.sink %2
// |   return
// | }
// with: -p canonicalize --max-rewrites 1
// | debugging.mlir:11:8: remark: 'add-zero' was the last rewrite allowed, on 'arith.addi'
// | func.func @f(%0: i64) {
// |   %1 = arith.constant 0 : i64
// |   %2 = arith.xori %0, %0 : i64
// |   %3 = sample.add %2, %2 : i64
// |   sample.sink %3
// |   return
// | }
// with: -p func.func(cse,dce,canonicalize) --print-on-change -o /dev/null
// | // after canonicalize
// | func.func @f(%0: i64) {
// |   %1 = arith.constant 0 : i64
// |   %2 = sample.add %1, %1 : i64
// |   sample.sink %2
// |   return
// | }
// with: -p canonicalize,inline -O 0 --emit dot
// | digraph {
// | node [shape=box, fontname=monospace];
// | subgraph cluster_1 {
// | label="";
// | n1 [label="func.func\nsym_name = \"f\"\nfunction_type = (i64) -> ()"];
// | subgraph cluster_2 {
// | label="func.func";
// | a1 [shape=ellipse, label="argument 0\ni64"];
// | n2 [label="arith.constant\nvalue = 0\ni64"];
// | n3 [label="arith.addi\ni64"];
// | n4 [label="arith.xori\ni64"];
// | n5 [label="sample.add\ni64"];
// | n6 [label="sample.sink"];
// | n7 [label="func.return"];
// | }
// | }
// | n1 -> n2 [style=dotted];
// | a1 -> n3;
// | n2 -> n3;
// | n3 -> n4;
// | a1 -> n4;
// | n4 -> n5;
// | n4 -> n5;
// | n5 -> n6;
// | }
// with: -p cycle
// | debugging.mlir:13:8: error: rewriting does not converge; after 1000350 rewrites these patterns still fire: there, back
// |   %3 = sample.add %2, %2 : i64
// |        ^
// | error: pass 'cycle' failed
// exit status 1
// with: -p cycle{max-sweeps=1} --explain --max-rewrites 1 -o /dev/null
// | debugging.mlir:11:8: remark: 'fold' does not apply to 'arith.addi': nothing folds
// | debugging.mlir:12:8: remark: 'fold' does not apply to 'arith.xori': nothing folds
// | debugging.mlir:13:8: remark: 'there' was the last rewrite allowed, on 'sample.add'
// with: -p refuse --reproducer -
// | debugging.mlir:14:3: error: 'sample.sink' op is not welcome
// |   sample.sink %3
// |   ^
// | error: pass 'refuse' failed
// | note: wrote '-'; run it with --replay
// | // pipeline: refuse
// | // It fails in the pass 'refuse'.
// | "builtin.module"() ({
// |   "func.func"() <{sym_name = "f", function_type = (i64) -> ()}> ({
// |   ^bb0(%0: i64 loc("debugging.mlir":9:14)):
// |     %1 = "arith.constant"() <{value = 0 : i64}> : () -> i64 loc("debugging.mlir":10:8)
// |     %2 = "arith.addi"(%0, %1) <{overflowFlags = #arith.overflow<none>}> : (i64, i64) -> i64 loc("debugging.mlir":11:8)
// |     %3 = "arith.xori"(%2, %0) : (i64, i64) -> i64 loc("debugging.mlir":12:8)
// |     %4 = "sample.add"(%3, %3) : (i64, i64) -> i64 loc("debugging.mlir":13:8)
// |     "sample.sink"(%4) : (i64) -> () loc("debugging.mlir":14:3)
// |     "func.return"() : () -> () loc("debugging.mlir":15:3)
// |   }) : () -> () loc("debugging.mlir":9:1)
// | }) : () -> () loc(unknown)
// exit status 1
// with: -p func.func(cse,unheard-of)
// | error: in the pipeline: unknown pass 'unheard-of'; there are canonicalize, apply-rules, saturate, cse, dce, inline, symbol-dce, mem2reg, sccp, gvn, simplify-cfg, fold-comparisons, licm, rotate-loops, unroll-loops, sink, eliminate-tail-calls, optimize, lower-scf, merge, forward, cycle, refuse
// |   func.func(cse,unheard-of)
// |                 ^
// exit status 2
