find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /reduce.cpp$)
# Linked after graft::opt, so that of their two copies of the parser the linker keeps the optimised one.
add_library(graft_reduce STATIC reduce.cpp)
graft_configure(graft_reduce)
target_compile_options(graft_reduce PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_link_libraries(graft_reduce PRIVATE graft::import fmt::fmt)

add_executable(graft ${sources})
graft_configure(graft)
target_compile_definitions(graft PRIVATE GRAFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(graft PRIVATE graft::opt graft_reduce graft::import CLI11::CLI11 fmt::fmt)

# Parsing the command line needs no optimisation, which would triple its time to build.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(graft PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(graft PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
