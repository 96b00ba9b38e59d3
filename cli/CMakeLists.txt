rasm_sources(sources)
add_executable(rasm ${sources})
target_compile_definitions(rasm PRIVATE RASM_VERSION="${PROJECT_VERSION}")
target_link_libraries(rasm PRIVATE rasm::rasm Boost::program_options)
add_dependencies(rasm rasm-plugins)

rasm_add_tests(cli_tests tests)
