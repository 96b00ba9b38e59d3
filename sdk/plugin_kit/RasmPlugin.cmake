# rasm_add_plugin(NAME GENERATIONS <name>... SOURCES <file>... [TABLES <folder>...])
#
# Builds the module NAME.so from C++ sources and the arch-db rows of some generations.
# TABLES adds folders laid out like arch-db, which are read after it.

set(RASM_ARCH_DB ${CMAKE_CURRENT_LIST_DIR}/../../arch-db)
set(RASM_TABLE_KINDS
  descriptor
  instructions
  processors
  symbols
  matrices
  scheduling
)

function(rasm_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "GENERATIONS;SOURCES;TABLES")
  set(folders)
  foreach(folder IN LISTS RASM_ARCH_DB arg_TABLES)
    get_filename_component(folder ${folder} ABSOLUTE)
    list(APPEND folders ${folder})
  endforeach()
  list(TRANSFORM folders APPEND /*.toml OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE tables CONFIGURE_DEPENDS ${patterns})

  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}-tables)
  list(TRANSFORM RASM_TABLE_KINDS REPLACE ".+" "${output}/\\0.cpp" OUTPUT_VARIABLE generated)
  add_custom_command(
    OUTPUT ${generated}
    COMMAND rasm-tables --db ${folders} --generations ${arg_GENERATIONS} --output ${output}
    DEPENDS rasm-tables ${tables}
    COMMENT "Compiling arch-db for ${name}")

  add_library(rasm-plugin-${name} MODULE ${arg_SOURCES} ${generated})
  target_link_libraries(rasm-plugin-${name} PRIVATE rasm::amdgpu)
  target_link_options(rasm-plugin-${name} PRIVATE LINKER:--no-undefined)
  set_target_properties(rasm-plugin-${name} PROPERTIES
    OUTPUT_NAME ${name}
    PREFIX ""
    CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/rasm/plugins)
endfunction()
