# The `graft` Python package: in a wheel, or in build/python for the interpreter GRAFT_PYTHON.
set(GRAFT_PYTHON "" CACHE FILEPATH "A Python that has nanobind, to build the package for")
if(GRAFT_PYTHON)
  set(Python_EXECUTABLE ${GRAFT_PYTHON})
elseif(NOT SKBUILD OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# The cache holds where the last interpreter's headers and nanobind are, and they do not suit another.
if(NOT "${GRAFT_PYTHON}" STREQUAL "${GRAFT_LAST_PYTHON}")
  get_cmake_property(cached CACHE_VARIABLES)
  list(FILTER cached INCLUDE REGEX "^(_Python_|nanobind_DIR$)")
  foreach(variable IN LISTS cached)
    unset(${variable} CACHE)
  endforeach()
  set(GRAFT_LAST_PYTHON "${GRAFT_PYTHON}" CACHE INTERNAL "")
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(graft_python STABLE_ABI NOMINSIZE PROTECT_STACK NB_SUPPRESS_WARNINGS NB_DOMAIN graft ${sources})
target_include_directories(graft_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(graft_python PRIVATE GRAFT_VERSION="${PROJECT_VERSION}")
target_compile_options(graft_python PRIVATE -O1 -Wall -Wextra $<$<BOOL:${GRAFT_WERROR}>:-Werror>)
target_link_libraries(graft_python PRIVATE graft::opt graft::import ${GRAFT_FMT})
# No symbol of Graft's may meet another library's in the process.
target_link_options(graft_python PRIVATE LINKER:--exclude-libs,ALL)

set(package ${PROJECT_BINARY_DIR}/python/graft)
set_target_properties(graft_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} CXX_EXTENSIONS OFF
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(SKBUILD)
  return()
endif()

# With build/python on PYTHONPATH, the sources are used where they lie.
file(MAKE_DIRECTORY ${package})
file(GLOB members CONFIGURE_DEPENDS graft/*.py graft/*.pyi graft/py.typed graft/torch)
foreach(member IN LISTS members ITEMS ${PROJECT_SOURCE_DIR}/include)
  get_filename_component(name ${member} NAME)
  file(CREATE_LINK ${member} ${package}/${name} SYMBOLIC)
endforeach()
set(metadata ${PROJECT_BINARY_DIR}/python/graft_compiler.dist-info)
file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: graft-compiler\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${metadata}/entry_points.txt "[torch_dynamo_backends]\ngraft = graft.torch:backend\n")
