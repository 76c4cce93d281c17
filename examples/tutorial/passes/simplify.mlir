// RUN: -p decide,canonicalize
// RUN: -p decide --explain -o /dev/null
func.func @f(%n: !calc.number) -> (!calc.number, !calc.number) {
  %7 = calc.number 7 : !calc.number
  %8 = calc.number 8 : !calc.number
  %low = calc.and %n, %7 : !calc.number
  %again = calc.and %7, %low : !calc.number
  %always = calc.less %low, %8 : !calc.truth
  %sometimes = calc.less %low, %7 : !calc.truth
  %a = calc.if %always, %again, %n : !calc.number
  %b = calc.if %sometimes, %low, %n : !calc.number
  return %a, %b
}
// EXPECT:
// with: -p decide,canonicalize
// | func.func @f(%0: !calc.number) -> (!calc.number, !calc.number) {
// |   %1 = calc.number 7 : !calc.number
// |   %2 = calc.and %0, %1 : !calc.number
// |   %3 = calc.less %2, %1 : !calc.truth
// |   %4 = calc.if %3, %2, %0 : !calc.number
// |   return %2, %4 : !calc.number, !calc.number
// | }
// with: -p decide --explain -o /dev/null
// | simplify.mlir:10:8: remark: 'DecideIf' rewrites 'calc.if'
// | simplify.mlir:11:8: remark: 'DecideIf' does not apply to 'calc.if': [0, 7] overlaps [7, 7]
// | simplify.mlir:11:8: remark: 'DecideIf' does not apply to 'calc.if': [0, 7] overlaps [7, 7]
