// RUN: -p gvn,canonicalize
// The first store is dead, and the load gets one value from each side.
func.func @across_blocks(%m: memref<?xi32>, %i: index, %c: i1, %a: i32, %b: i32) -> i32 {
  %one = arith.constant 1 : index
  %next = arith.addi %i, %one : index
  memref.store %a, %m[%i] : memref<?xi32>
  cf.cond_br %c, ^left, ^right
^left:
  memref.store %b, %m[%i] : memref<?xi32>
  memref.store %a, %m[%next] : memref<?xi32>
  cf.br ^end
^right:
  %sum = arith.addi %a, %b : i32
  memref.store %sum, %m[%i] : memref<?xi32>
  cf.br ^end
^end:
  %x = memref.load %m[%i] : memref<?xi32>
  return %x : i32
}
// The two memrefs may be one, so everything stays.
func.func @may_alias(%m: memref<i32>, %n: memref<i32>, %a: i32, %b: i32) -> i32 {
  memref.store %a, %m[] : memref<i32>
  memref.store %b, %n[] : memref<i32>
  %x = memref.load %m[] : memref<i32>
  memref.store %b, %m[] : memref<i32>
  return %x : i32
}
// The load leaves the loop, and the twin counters become one.
func.func @loop(%m: memref<i32>, %start: i32) -> i32 {
  cf.br ^loop(%start, %start : i32, i32)
^loop(%i: i32, %j: i32):
  %step = memref.load %m[] : memref<i32>
  %next_i = arith.muli %i, %start : i32
  %next_j = arith.muli %j, %start : i32
  %more = arith.cmpi slt, %next_i, %step : i32
  cf.cond_br %more, ^loop(%next_i, %next_j : i32, i32), ^end
^end:
  return %j : i32
}
// Of three ops with regions, the two that are equal merge.
func.func @regions(%n: index, %a: index) -> (index, index, index) {
  %x = scf.for %i = %a to %n step %a iter_args(%s = %a) -> index {
    %t = arith.subi %s, %i : index
    scf.yield %t : index
  }
  %y = scf.for %i = %a to %n step %a iter_args(%s = %a) -> index {
    %t = arith.subi %i, %s : index
    scf.yield %t : index
  }
  %z = scf.for %i = %a to %n step %a iter_args(%s = %a) -> index {
    %t = arith.subi %s, %i : index
    scf.yield %t : index
  }
  return %x, %y, %z : index, index, index
}
// A store keeps the ops around it from merging, but not the ops beside it.
func.func @nested_store(%m: memref<?xindex>, %c: i1, %n: index, %a: index) -> (index, index) {
  %x = scf.if %c -> index {
    %stores = scf.for %i = %a to %n step %a iter_args(%s = %a) -> index {
      memref.store %i, %m[%s] : memref<?xindex>
      %t = arith.subi %s, %i : index
      scf.yield %t : index
    }
    %first = scf.for %i = %a to %n step %a iter_args(%s = %a) -> index {
      %t = arith.subi %s, %i : index
      scf.yield %t : index
    }
    %second = scf.for %i = %a to %n step %a iter_args(%s = %a) -> index {
      %t = arith.subi %s, %i : index
      scf.yield %t : index
    }
    %product = arith.muli %first, %second : index
    %sum = arith.addi %stores, %product : index
    scf.yield %sum : index
  } else {
    scf.yield %a : index
  }
  %y = scf.if %c -> index {
    %stores = scf.for %i = %a to %n step %a iter_args(%s = %a) -> index {
      memref.store %i, %m[%s] : memref<?xindex>
      %t = arith.subi %s, %i : index
      scf.yield %t : index
    }
    %first = scf.for %i = %a to %n step %a iter_args(%s = %a) -> index {
      %t = arith.subi %s, %i : index
      scf.yield %t : index
    }
    %second = scf.for %i = %a to %n step %a iter_args(%s = %a) -> index {
      %t = arith.subi %s, %i : index
      scf.yield %t : index
    }
    %product = arith.muli %first, %second : index
    %sum = arith.addi %stores, %product : index
    scf.yield %sum : index
  } else {
    scf.yield %a : index
  }
  return %x, %y : index, index
}
// EXPECT:
// | func.func @across_blocks(%0: memref<?xi32>, %1: index, %2: i1, %3: i32, %4: i32) -> i32 {
// |   %5 = arith.constant 1 : index
// |   %6 = arith.addi %1, %5 : index
// |   cf.cond_br %2, ^bb1, ^bb2
// | ^bb1:
// |   memref.store %4, %0[%1] : memref<?xi32>
// |   memref.store %3, %0[%6] : memref<?xi32>
// |   cf.br ^bb3(%4 : i32)
// | ^bb2:
// |   %7 = arith.addi %3, %4 : i32
// |   memref.store %7, %0[%1] : memref<?xi32>
// |   cf.br ^bb3(%7 : i32)
// | ^bb3(%8: i32):
// |   return %8 : i32
// | }
// | func.func @may_alias(%0: memref<i32>, %1: memref<i32>, %2: i32, %3: i32) -> i32 {
// |   memref.store %2, %0[] : memref<i32>
// |   memref.store %3, %1[] : memref<i32>
// |   %4 = memref.load %0[] : memref<i32>
// |   memref.store %3, %0[] : memref<i32>
// |   return %4 : i32
// | }
// | func.func @loop(%0: memref<i32>, %1: i32) -> i32 {
// |   %2 = memref.load %0[] : memref<i32>
// |   cf.br ^bb1(%1 : i32)
// | ^bb1(%3: i32):
// |   %4 = arith.muli %3, %1 : i32
// |   %5 = arith.cmpi slt, %4, %2 : i32
// |   cf.cond_br %5, ^bb1(%4 : i32), ^bb2
// | ^bb2:
// |   return %3 : i32
// | }
// | func.func @regions(%0: index, %1: index) -> (index, index, index) {
// |   %2 = scf.for %3 = %1 to %0 step %1 iter_args(%4 = %1) -> (index) {
// |     %5 = arith.subi %4, %3 : index
// |     scf.yield %5 : index
// |   }
// |   %6 = scf.for %7 = %1 to %0 step %1 iter_args(%8 = %1) -> (index) {
// |     %9 = arith.subi %7, %8 : index
// |     scf.yield %9 : index
// |   }
// |   return %2, %6, %2 : index, index, index
// | }
// | func.func @nested_store(%0: memref<?xindex>, %1: i1, %2: index, %3: index) -> (index, index) {
// |   %4, %5 = scf.if %1 -> (index, index) {
// |     %6 = scf.for %7 = %3 to %2 step %3 iter_args(%8 = %3) -> (index) {
// |       memref.store %7, %0[%8] : memref<?xindex>
// |       %9 = arith.subi %8, %7 : index
// |       scf.yield %9 : index
// |     }
// |     %10 = scf.for %11 = %3 to %2 step %3 iter_args(%12 = %3) -> (index) {
// |       %13 = arith.subi %12, %11 : index
// |       scf.yield %13 : index
// |     }
// |     %14 = arith.muli %10, %10 : index
// |     %15 = arith.addi %6, %14 : index
// |     %16 = scf.for %17 = %3 to %2 step %3 iter_args(%18 = %3) -> (index) {
// |       memref.store %17, %0[%18] : memref<?xindex>
// |       %19 = arith.subi %18, %17 : index
// |       scf.yield %19 : index
// |     }
// |     %20 = scf.for %21 = %3 to %2 step %3 iter_args(%22 = %3) -> (index) {
// |       %23 = arith.subi %22, %21 : index
// |       scf.yield %23 : index
// |     }
// |     %24 = arith.muli %20, %20 : index
// |     %25 = arith.addi %16, %24 : index
// |     scf.yield %15, %25 : index, index
// |   } else {
// |     scf.yield %3, %3 : index, index
// |   }
// |   return %4, %5 : index, index
// | }
