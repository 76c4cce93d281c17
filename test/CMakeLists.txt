add_library(graft_test_main STATIC harness/main.cpp)
graft_configure(graft_test_main)
target_include_directories(graft_test_main PRIVATE ${PROJECT_SOURCE_DIR}/test)
target_compile_options(graft_test_main PRIVATE -O0)

graft_add_subdirectories(test)

add_test(NAME layering COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/layering.py)
