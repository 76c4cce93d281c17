add_library(power_plugin MODULE plugin.cpp)
graft_configure(power_plugin)
target_compile_options(power_plugin PRIVATE -O0)
set_target_properties(power_plugin PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

graft_text_tests(example_plugin graft opt --load $<TARGET_FILE:power_plugin>)
