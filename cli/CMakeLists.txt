rasm_sources(sources)
add_executable(rasm ${sources})
target_compile_definitions(rasm PRIVATE RASM_VERSION="${PROJECT_VERSION}")
target_link_libraries(rasm PRIVATE rasm::rasm Boost::program_options)
add_dependencies(rasm rasm-hip-redirect rasm-jit rasm-plugins)
add_executable(rasm::cli ALIAS rasm)
rasm_install(rasm AS cli)

# `rasm new-plugin` carries the example plugin's files.
set(example ${PROJECT_SOURCE_DIR}/examples/plugin-kestrel)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${example}
     ${example}/CMakeLists.txt ${example}/*.cpp ${example}/*.s ${example}/tables/*.toml)
set(rows "")
foreach(file IN LISTS files)
  file(READ ${example}/${file} text)
  string(APPEND rows "{\"${file}\", R\"file(${text})file\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${example}/${file})
endforeach()
file(CONFIGURE OUTPUT skeleton.inc CONTENT "@rows@" @ONLY)
list(JOIN RASM_SHIPPED_PLUGINS [[","]] families)
set_source_files_properties(new_plugin.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR} COMPILE_DEFINITIONS RASM_FAMILIES="${families}")

# Installs what `rasm ARGUMENT...` prints as share/PATH.
function(rasm_install_output path)
  set(file ${PROJECT_BINARY_DIR}/share/${path})
  cmake_path(GET file PARENT_PATH made_in)
  file(MAKE_DIRECTORY ${made_in})
  add_custom_command(OUTPUT ${file} COMMAND rasm ${ARGN} > ${file} DEPENDS rasm VERBATIM)
  target_sources(rasm-self-description PRIVATE ${file})
  cmake_path(GET path PARENT_PATH folder)
  install(FILES ${file} DESTINATION share/${folder})
endfunction()

add_custom_target(rasm-self-description)
add_dependencies(rasm-installed rasm-self-description)
rasm_install_output(man/man1/rasm.1 manual)
rasm_install_output(bash-completion/completions/rasm completions bash)
rasm_install_output(fish/vendor_completions.d/rasm.fish completions fish)
rasm_install_output(zsh/vendor-completions/_rasm completions zsh)

rasm_add_tests(cli_tests tests)
