// The two sums are equal, so `optimize` merges them, and then the rule removes their average.
func.func @f(%a: i32, %b: i32) -> i32 {
  %first = arith.addi %a, %b : i32
  %second = arith.addi %b, %a : i32
  %mean = my.average %first, %second : i32
  return %mean : i32
}
