// RUN: --allow-unregistered
// RUN: --allow-unregistered --generic
// MLIR's own syntax, with the spellings that it accepts but does not print.
func.func private @outside(i32 {other.note}) -> i32
func.func @arith(%x: i32, %f: f32, %v: vector<4xi8>) -> (i1, bf16, vector<4xi1>) {
  %all = arith.constant 0xFFFFFFFF : i32
  %one = arith.constant 1 : i1
  %half = arith.constant 0.5 : f32
  %third = arith.constant 0.3333333333333333
  %nan = arith.constant 0x7FC00000 : f32
  %sum = arith.addi %x, %all overflow<nuw, nsw> {note} : i32
  %quotient = arith.divsi %sum, %x exact : i32
  %low, %carry = arith.addui_extended %x, %x : i32, i1
  %product = arith.mulf %f, %half fastmath<nnan,nsz> : f32
  %narrow = arith.truncf %product toward_zero : f32 to bf16
  %less = arith.cmpi "slt", %x, %low : i32
  %mask = arith.cmpi eq, %v, %v : vector<4xi8>
  %chosen = arith.select %mask, %v, %v : vector<4xi1>, vector<4xi8>
  %none = ub.poison : i32
  return %less, %narrow, %mask : i1, bf16, vector<4xi1>
}
func.func @control(%c: i1, %n: index, %k: i8) -> i8 {
  %m = memref.alloc(%n) {alignment = 64} : memref<?x2xi8>
  %r = scf.for unsigned %i = %k to %k step %k iter_args(%x = %k) -> i8 : i8 {
    scf.if %c {
      memref.store %x, %m[%n, %n] : memref<?x2xi8>
    } else {
    } {note}
    scf.yield %i : i8
  }
  %w:2 = scf.while (%y = %r) : (i8) -> (i8, i1) {
    scf.condition(%c) %y, %c : i8, i1
  } do {
  ^bb0(%z: i8, %d: i1):
    %e = memref.load %m[%n, %n] : memref<?x2xi8>
    scf.yield %e : i8
  }
  cf.assert %w#1, "no"
  cf.switch %w#0 : i8, [default: ^end(%k : i8), 255: ^more, 3: ^end(%r : i8)]
^more:
  cf.cond_br %c weights([9, 1]), ^end(%k : i8), ^never
^never:
  ub.unreachable
^end(%result: i8):
  memref.dealloc %m : memref<?x2xi8>
  return %result : i8
}
// EXPECT:
// with: --allow-unregistered
// | "func.func"() <{sym_name = "outside", function_type = (i32) -> i32, sym_visibility = "private", arg_attrs = [{other.note}]}> ({
// | }) : () -> ()
// | func.func @arith(%0: i32, %1: f32, %2: vector<4xi8>) -> (i1, bf16, vector<4xi1>) {
// |   %3 = arith.constant -1 : i32
// |   %4 = arith.constant true
// |   %5 = arith.constant 5.000000e-01 : f32
// |   %6 = arith.constant 3.333333333333333e-01 : f64
// |   %7 = arith.constant 0x7FC00000 : f32
// |   %8 = arith.addi %0, %3 overflow<nsw, nuw> {note} : i32
// |   %9 = arith.divsi %8, %0 exact : i32
// |   %10, %11 = arith.addui_extended %0, %0 : i32, i1
// |   %12 = arith.mulf %1, %5 fastmath<nnan, nsz> : f32
// |   %13 = arith.truncf %12 toward_zero : f32 to bf16
// |   %14 = arith.cmpi slt, %0, %10 : i32
// |   %15 = arith.cmpi eq, %2, %2 : vector<4xi8>
// |   %16 = arith.select %15, %2, %2 : vector<4xi1>, vector<4xi8>
// |   %17 = ub.poison : i32
// |   return %14, %13, %15 : i1, bf16, vector<4xi1>
// | }
// | func.func @control(%0: i1, %1: index, %2: i8) -> i8 {
// |   %3 = memref.alloc(%1) {alignment = 64} : memref<?x2xi8>
// |   %4 = scf.for unsigned %5 = %2 to %2 step %2 iter_args(%6 = %2) -> (i8) : i8 {
// |     scf.if %0 {
// |       memref.store %6, %3[%1, %1] : memref<?x2xi8>
// |     } else {
// |     } {note}
// |     scf.yield %5 : i8
// |   }
// |   %7, %8 = scf.while (%9 = %4) : (i8) -> (i8, i1) {
// |     scf.condition(%0) %9, %0 : i8, i1
// |   } do {
// |   ^bb0(%10: i8, %11: i1):
// |     %12 = memref.load %3[%1, %1] : memref<?x2xi8>
// |     scf.yield %12 : i8
// |   }
// |   cf.assert %8, "no"
// |   cf.switch %7 : i8, [
// |     default: ^bb3(%2 : i8),
// |     -1: ^bb1,
// |     3: ^bb3(%4 : i8)
// |   ]
// | ^bb1:
// |   cf.cond_br %0 weights([9, 1]), ^bb3(%2 : i8), ^bb2
// | ^bb2:
// |   ub.unreachable
// | ^bb3(%13: i8):
// |   memref.dealloc %3 : memref<?x2xi8>
// |   return %13 : i8
// | }
// with: --allow-unregistered --generic
// | "builtin.module"() ({
// |   "func.func"() <{sym_name = "outside", function_type = (i32) -> i32, sym_visibility = "private", arg_attrs = [{other.note}]}> ({
// |   }) : () -> ()
// |   "func.func"() <{sym_name = "arith", function_type = (i32, f32, vector<4xi8>) -> (i1, bf16, vector<4xi1>)}> ({
// |   ^bb0(%0: i32, %1: f32, %2: vector<4xi8>):
// |     %3 = "arith.constant"() <{value = -1 : i32}> : () -> i32
// |     %4 = "arith.constant"() <{value = true}> : () -> i1
// |     %5 = "arith.constant"() <{value = 5.000000e-01 : f32}> : () -> f32
// |     %6 = "arith.constant"() <{value = 3.333333333333333e-01 : f64}> : () -> f64
// |     %7 = "arith.constant"() <{value = 0x7FC00000 : f32}> : () -> f32
// |     %8 = "arith.addi"(%0, %3) <{overflowFlags = #arith.overflow<nsw, nuw>}> {note} : (i32, i32) -> i32
// |     %9 = "arith.divsi"(%8, %0) <{isExact}> : (i32, i32) -> i32
// |     %10, %11 = "arith.addui_extended"(%0, %0) : (i32, i32) -> (i32, i1)
// |     %12 = "arith.mulf"(%1, %5) <{fastmath = #arith.fastmath<nnan, nsz>}> : (f32, f32) -> f32
// |     %13 = "arith.truncf"(%12) <{roundingmode = 3 : i32}> : (f32) -> bf16
// |     %14 = "arith.cmpi"(%0, %10) <{predicate = 2 : i64}> : (i32, i32) -> i1
// |     %15 = "arith.cmpi"(%2, %2) <{predicate = 0 : i64}> : (vector<4xi8>, vector<4xi8>) -> vector<4xi1>
// |     %16 = "arith.select"(%15, %2, %2) : (vector<4xi1>, vector<4xi8>, vector<4xi8>) -> vector<4xi8>
// |     %17 = "ub.poison"() <{value = #ub.poison}> : () -> i32
// |     "func.return"(%14, %13, %15) : (i1, bf16, vector<4xi1>) -> ()
// |   }) : () -> ()
// |   "func.func"() <{sym_name = "control", function_type = (i1, index, i8) -> i8}> ({
// |   ^bb0(%0: i1, %1: index, %2: i8):
// |     %3 = "memref.alloc"(%1) <{alignment = 64 : i64, operandSegmentSizes = array<i32: 1, 0>}> : (index) -> memref<?x2xi8>
// |     %4 = "scf.for"(%2, %2, %2, %2) <{unsignedCmp}> ({
// |     ^bb0(%5: i8, %6: i8):
// |       "scf.if"(%0) ({
// |         "memref.store"(%6, %3, %1, %1) : (i8, memref<?x2xi8>, index, index) -> ()
// |         "scf.yield"() : () -> ()
// |       }, {
// |         "scf.yield"() : () -> ()
// |       }) {note} : (i1) -> ()
// |       "scf.yield"(%5) : (i8) -> ()
// |     }) : (i8, i8, i8, i8) -> i8
// |     %7, %8 = "scf.while"(%4) ({
// |     ^bb0(%9: i8):
// |       "scf.condition"(%0, %9, %0) : (i1, i8, i1) -> ()
// |     }, {
// |     ^bb0(%10: i8, %11: i1):
// |       %12 = "memref.load"(%3, %1, %1) : (memref<?x2xi8>, index, index) -> i8
// |       "scf.yield"(%12) : (i8) -> ()
// |     }) : (i8) -> (i8, i1)
// |     "cf.assert"(%8) <{msg = "no"}> : (i1) -> ()
// |     "cf.switch"(%7, %2, %4)[^bb3, ^bb1, ^bb3] <{case_values = dense<[-1, 3]> : vector<2xi8>, case_operand_segments = array<i32: 0, 1>, operandSegmentSizes = array<i32: 1, 1, 1>}> : (i8, i8, i8) -> ()
// |   ^bb1:
// |     "cf.cond_br"(%0, %2)[^bb3, ^bb2] <{branch_weights = array<i32: 9, 1>, operandSegmentSizes = array<i32: 1, 1, 0>}> : (i1, i8) -> ()
// |   ^bb2:
// |     "ub.unreachable"() : () -> ()
// |   ^bb3(%13: i8):
// |     "memref.dealloc"(%3) : (memref<?x2xi8>) -> ()
// |     "func.return"(%13) : (i8) -> ()
// |   }) : () -> ()
// | }) : () -> ()
