// RUN: -p mem2reg
// Only where two stores meet a load does a block get an argument.
func.func @joins(%c: i1, %a: i32, %b: i32) -> (i32, i32) {
  %both = memref.alloca() : memref<i32>
  %once = memref.alloca() : memref<i32>
  %unread = memref.alloca() : memref<i32>
  memref.store %a, %once[] : memref<i32>
  cf.cond_br %c, ^left, ^end
^left:
  memref.store %b, %both[] : memref<i32>
  memref.store %b, %unread[] : memref<i32>
  cf.br ^end
^end:
  %x = memref.load %both[] : memref<i32>
  %y = memref.load %once[] : memref<i32>
  return %x, %y : i32, i32
}
// A slot stays if its address escapes, or if a region stores to it.
func.func private @keep(memref<i1>)
func.func @stays(%c: i1) -> i1 {
  %escapes = memref.alloca() : memref<i1>
  %set_inside = memref.alloca() : memref<i1>
  %read_inside = memref.alloca() : memref<i1>
  call @keep(%escapes) : (memref<i1>) -> ()
  memref.store %c, %read_inside[] : memref<i1>
  scf.if %c {
    %x = memref.load %read_inside[] : memref<i1>
    memref.store %x, %set_inside[] : memref<i1>
  }
  %y = memref.load %set_inside[] : memref<i1>
  return %y : i1
}
// EXPECT:
// | func.func @joins(%0: i1, %1: i32, %2: i32) -> (i32, i32) {
// |   %3 = ub.poison : i32
// |   cf.cond_br %0, ^bb1, ^bb2(%3 : i32)
// | ^bb1:
// |   cf.br ^bb2(%2 : i32)
// | ^bb2(%4: i32):
// |   return %4, %1 : i32, i32
// | }
// | func.func private @keep(memref<i1>)
// | func.func @stays(%0: i1) -> i1 {
// |   %1 = memref.alloca() : memref<i1>
// |   %2 = memref.alloca() : memref<i1>
// |   call @keep(%1) : (memref<i1>) -> ()
// |   scf.if %0 {
// |     memref.store %0, %2[] : memref<i1>
// |   }
// |   %3 = memref.load %2[] : memref<i1>
// |   return %3 : i1
// | }
