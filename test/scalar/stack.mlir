// RUN: -p inline
// A callee's array moves to its caller's frame only if it is small and recursion cannot repeat it.
func.func private @keep(memref<16xi8>)
func.func private @keep_large(memref<5000xi8>)
func.func @small() {
  %array = memref.alloca() : memref<16xi8>
  call @keep(%array) : (memref<16xi8>) -> ()
  return
}
func.func @large() {
  %array = memref.alloca() : memref<5000xi8>
  call @keep_large(%array) : (memref<5000xi8>) -> ()
  return
}
func.func @plain() {
  call @small() : () -> ()
  call @large() : () -> ()
  return
}
func.func @ping() {
  call @pong() : () -> ()
  return
}
func.func @pong() {
  call @small() : () -> ()
  call @ping() : () -> ()
  return
}
// EXPECT:
// | func.func private @keep(memref<16xi8>)
// | func.func private @keep_large(memref<5000xi8>)
// | func.func @small() {
// |   %0 = memref.alloca() : memref<16xi8>
// |   call @keep(%0) : (memref<16xi8>) -> ()
// |   return
// | }
// | func.func @large() {
// |   %0 = memref.alloca() : memref<5000xi8>
// |   call @keep_large(%0) : (memref<5000xi8>) -> ()
// |   return
// | }
// | func.func @plain() {
// |   %0 = memref.alloca() : memref<16xi8>
// |   call @keep(%0) : (memref<16xi8>) -> ()
// |   call @large() : () -> ()
// |   return
// | }
// | func.func @ping() {
// |   call @pong() : () -> ()
// |   return
// | }
// | func.func @pong() {
// |   call @small() : () -> ()
// |   call @pong() : () -> ()
// |   return
// | }
