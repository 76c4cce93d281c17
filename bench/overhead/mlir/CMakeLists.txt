# MLIR's side of the benchmark. It is a project of its own, so that nothing else needs MLIR.
# bench/run.py configures it, with GRAFT_SIDE the library of the folder above.
cmake_minimum_required(VERSION 3.25)
project(graft_against_mlir LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)

find_package(benchmark REQUIRED)
find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)

foreach(part IN ITEMS "dialect.h;dialect-decls" "dialect.cpp;dialect-defs" "ops.h;op-decls" "ops.cpp;op-defs")
  list(POP_FRONT part name action)
  add_custom_command(OUTPUT ${name}.inc DEPENDS Peephole.td
    COMMAND mlir-tblgen -gen-${action} -I ${MLIR_INCLUDE_DIRS} ${PROJECT_SOURCE_DIR}/Peephole.td -o ${name}.inc)
  list(APPEND generated ${name}.inc)
endforeach()

add_library(dialect STATIC dialect.cpp patterns.cpp ${generated})
target_include_directories(dialect SYSTEM PUBLIC ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})
target_link_libraries(dialect PUBLIC MLIRIR MLIRFuncDialect MLIRPass MLIRTransformUtils)

add_executable(peephole_opt opt.cpp)
target_link_libraries(peephole_opt PRIVATE dialect MLIROptLib)

add_executable(bench_overhead ../main.cpp side.cpp)
target_compile_definitions(bench_overhead PRIVATE GRAFT_WITH_MLIR)
target_link_libraries(bench_overhead PRIVATE ${GRAFT_SIDE} dialect MLIRParser MLIRTransforms benchmark::benchmark)
