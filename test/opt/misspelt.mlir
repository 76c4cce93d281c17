// RUN: --split-input-file
func.func @f(%a: i64) {
  %0 = arith.addi %a, %a {overflowFlag = #arith.overflow<nsw>} : i64
  return
}
// -----
"func.func"() <{function_type = () -> (), sym_name = "f", sym_visiblity = "private"}> ({}) : () -> ()
// -----
func.func @f() attributes {symVisibility = "private"}
// -----
// These are not misspelt: one is quoted, one stands beside the attribute, and one is unlike it.
func.func @quoted() attributes {"sym_visiblity" = 1}
func.func private @beside() attributes {sym_visiblity = 1}
func.func @unlike() attributes {visible, my.sym_visibility}
// EXPECT:
// | misspelt.mlir:3:27: error: 'arith.addi' op has no attribute 'overflowFlag'; write 'overflowFlags', or quote the name to keep it
// |   %0 = arith.addi %a, %a {overflowFlag = #arith.overflow<nsw>} : i64
// |                           ^
// | misspelt.mlir:7:59: error: 'func.func' op has no attribute 'sym_visiblity'; write 'sym_visibility', or quote the name to keep it
// | "func.func"() <{function_type = () -> (), sym_name = "f", sym_visiblity = "private"}> ({}) : () -> ()
// |                                                           ^
// | misspelt.mlir:9:28: error: 'func.func' op has no attribute 'symVisibility'; write 'sym_visibility', or quote the name to keep it
// | func.func @f() attributes {symVisibility = "private"}
// |                            ^
// | // -----
// | // -----
// | // -----
// | func.func @quoted() attributes {"sym_visiblity" = 1}
// | func.func private @beside() attributes {"sym_visiblity" = 1}
// | func.func @unlike() attributes {my.sym_visibility, visible}
// exit status 1
