if(NOT TARGET graft::opt)
  return()
endif()

add_executable(sample_opt sample_opt.cpp)
graft_configure(sample_opt)
target_include_directories(sample_opt PRIVATE ${PROJECT_SOURCE_DIR}/test)
target_compile_options(sample_opt PRIVATE -O0)
target_link_libraries(sample_opt PRIVATE graft::opt)

graft_text_tests(opt_text sample_opt)
add_test(NAME opt_command COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/command_test.py $<TARGET_FILE:sample_opt>)
