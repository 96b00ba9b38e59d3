# The plugin kit's functions. docs/plugins.md explains them.

# rasm_add_plugin(NAME SOURCES <file>... [TABLES <folder>...] [FAMILY cdna|rdna|gfx1250]
#                 [GENERATIONS <name>...])
#
# Builds the module NAME.so as the target rasm-plugin-NAME, and installs it where rasm finds it.
#   TABLES       folders laid out like arch-db, which are read after it
#   FAMILY       the shipped family whose target class it uses
#   GENERATIONS  those that it serves; by default all that its TABLES define
function(rasm_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FAMILY "GENERATIONS;SOURCES;TABLES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "rasm_add_plugin takes NAME SOURCES... [TABLES...] [FAMILY] [GENERATIONS...]")
  endif()
  if(NOT arg_FAMILY)
    set(arg_FAMILY amdgpu)
  endif()

  set(plugin rasm-plugin-${name})
  add_library(${plugin} MODULE ${arg_SOURCES})
  if(arg_TABLES OR arg_GENERATIONS)
    rasm_compile_tables(${plugin} "${arg_TABLES}" "${arg_GENERATIONS}")
  endif()
  target_link_libraries(${plugin} PRIVATE rasm::${arg_FAMILY})
  target_link_options(${plugin} PRIVATE LINKER:--no-undefined)
  rasm_embed_steps(${plugin})
  # Lane functions become SIMD only when they are optimised.
  target_compile_options(${plugin} PRIVATE $<$<CONFIG:>:-O2>)
  set_target_properties(${plugin} PROPERTIES
    OUTPUT_NAME ${name}
    PREFIX ""
    CXX_VISIBILITY_PRESET hidden
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${plugin} DESTINATION ${RASM_PLUGIN_DIR})
endfunction()

# Adds to a target the C++ that rasm-tables makes of arch-db and the other folders.
function(rasm_compile_tables target own_folders generations)
  set(kinds
    descriptor
    instructions
    processors
    symbols
    matrices
    scheduling
  )
  set(folders)
  foreach(folder IN LISTS RASM_ARCH_DB own_folders)
    get_filename_component(folder ${folder} ABSOLUTE)
    list(APPEND folders ${folder})
  endforeach()
  list(TRANSFORM folders APPEND /*.toml OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE tables CONFIGURE_DEPENDS ${patterns})
  if(generations)
    list(PREPEND generations --generations)
  endif()

  # The list changes when a table is deleted, which the times of the others do not show.
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${target}-tables)
  file(CONFIGURE OUTPUT ${output}/inputs.txt CONTENT "@tables@" @ONLY)
  list(TRANSFORM kinds REPLACE ".+" "${output}/\\0.cpp" OUTPUT_VARIABLE generated)
  add_custom_command(
    OUTPUT ${generated}
    COMMAND rasm::tables --db ${folders} ${generations} --output ${output}
    DEPENDS rasm::tables ${tables} ${output}/inputs.txt
    COMMENT "Compiling the tables of ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE ${generated})
endfunction()

# rasm_add_plugin_tests(NAME [SOURCES <file>...])
#
# Builds the GoogleTest program NAME_plugin_tests from the conformance suite and any tests of your
# own, and adds it to CTest. They find the processors of the plugin NAME as it was just built.
function(rasm_add_plugin_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" SOURCES)
  if(arg_UNPARSED_ARGUMENTS OR NOT TARGET rasm-plugin-${name})
    message(FATAL_ERROR "rasm_add_plugin_tests takes a plugin's NAME and [SOURCES...]")
  endif()
  if(NOT TARGET GTest::gtest_main)
    find_package(GTest REQUIRED)
  endif()

  set(tests ${name}_plugin_tests)
  add_executable(${tests} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/conformance_test.cpp ${arg_SOURCES})
  target_compile_definitions(${tests} PRIVATE
    RASM_PLUGIN_NAME="${name}" RASM_PLUGIN_FILE="$<TARGET_FILE:rasm-plugin-${name}>")
  target_link_libraries(${tests} PRIVATE rasm::conformance GTest::gtest_main)
  add_dependencies(${tests} rasm-plugin-${name})
  add_test(NAME ${tests} COMMAND ${tests} --gtest_brief=1)
endfunction()
