# libFuzzer targets for Graft's readers, in the presets `sanitize` and `fuzz`. See docs/checking.md.
if(NOT GRAFT_FUZZ)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/src/module/*.cpp)
add_executable(fuzz_readers ${sources})
graft_configure(fuzz_readers)
target_include_directories(fuzz_readers PRIVATE ${PROJECT_SOURCE_DIR}/test)
target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
# The archive alone: the target would bring the compiler, which is slow to build and reads no model.
target_link_libraries(fuzz_readers PRIVATE $<TARGET_FILE:graft_import> graft::sim graft::system -lfmt)

add_test(NAME readers COMMAND python3 ${PROJECT_SOURCE_DIR}/scripts/fuzz.py ${PROJECT_BINARY_DIR} --replay)
