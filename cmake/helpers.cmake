# Adds every folder directly under `parent` that has a CMakeLists.txt.
function(graft_add_subdirectories parent)
  file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# Gives one of Graft's own targets the project's warnings and floating-point rules.
function(graft_configure target)
  target_link_libraries(${target} PUBLIC graft::core)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -ffp-contract=off $<$<BOOL:${GRAFT_WERROR}>:-Werror>)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

# graft_library(NAME SOURCE...): the static library graft::NAME.
function(graft_library name)
  add_library(graft_${name} STATIC ${ARGN})
  add_library(graft::${name} ALIAS graft_${name})
  graft_configure(graft_${name})
  set_target_properties(graft_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

# graft_unit_test(NAME [LIBRARY...]): every .cpp of the current folder as one doctest program.
# It is one translation unit, without optimisation, which makes it several times quicker to compile.
function(graft_unit_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  graft_configure(test_${name})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/test)
  target_compile_options(test_${name} PRIVATE -O0 -UNDEBUG)
  set_target_properties(test_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(test_${name} PRIVATE graft_test_main ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES
    SKIP_RETURN_CODE 77 ENVIRONMENT GRAFT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
endfunction()

# graft_embed_text(TARGET NAME FILE...): `#include "NAME"` gives the files' text as a string literal.
function(graft_embed_text target name)
  set(literal "")
  foreach(file IN LISTS ARGN)
    get_filename_component(file ${file} ABSOLUTE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    string(APPEND literal "R\"graft(${text}\n)graft\"\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded/${name} CONTENT "@literal@" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# graft_tests_need(TARGET...): the current folder's tests run programs from other folders.
# `make test-folder` then builds those too.
function(graft_tests_need)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(MAKE_C_IDENTIFIER needs_of_${folder} target)
  if(NOT TARGET ${target})
    add_custom_target(${target} ALL)
  endif()
  add_dependencies(${target} ${ARGN})
endfunction()

# graft_text_tests(NAME COMMAND... [FOLDER folder]): runs every text test of the current folder
# through COMMAND, whose first word is a target. See test/harness/text_tests.py.
function(graft_text_tests name tool)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" FOLDER "")
  add_test(NAME ${name} COMMAND python3 ${PROJECT_SOURCE_DIR}/test/harness/text_tests.py
    ${CMAKE_CURRENT_SOURCE_DIR}/${arg_FOLDER} $<TARGET_FILE:${tool}> ${arg_UNPARSED_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES LABELS text)
  graft_tests_need(${tool})
endfunction()

# graft_example(NAME SOURCE...): a program of examples/. Like the tests it is not optimised.
function(graft_example name)
  add_executable(${name} ${ARGN})
  graft_configure(${name})
  target_compile_options(${name} PRIVATE -O0)
endfunction()
