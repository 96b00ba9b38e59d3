rasm_sources(sources)
list(REMOVE_ITEM sources main.cpp)
add_library(rasm-table-compiler STATIC ${sources})
target_include_directories(rasm-table-compiler PUBLIC . ${PROJECT_SOURCE_DIR}/plugins/amdgpu/include)
target_link_libraries(rasm-table-compiler PUBLIC rasm::core tomlplusplus::tomlplusplus)

add_executable(rasm-tables main.cpp)
target_link_libraries(rasm-tables PRIVATE rasm-table-compiler Boost::program_options)
add_executable(rasm::tables ALIAS rasm-tables)
rasm_install(rasm-tables AS tables)

rasm_add_tests(table_compiler_tests tests rasm-table-compiler)
