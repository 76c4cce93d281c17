add_executable(sample_opt sample_opt.cpp)
graft_configure(sample_opt)
target_include_directories(sample_opt PRIVATE ${PROJECT_SOURCE_DIR}/test)
target_compile_options(sample_opt PRIVATE -O0)
target_link_libraries(sample_opt PRIVATE graft::opt)

graft_text_tests(opt_text sample_opt)
