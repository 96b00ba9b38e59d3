rasm_sources(sources)
list(REMOVE_ITEM sources main.cpp)
add_library(rasm-importer STATIC ${sources})
target_include_directories(rasm-importer PUBLIC .)
target_link_libraries(rasm-importer PUBLIC rasm-table-compiler PRIVATE rasm-llvm)

add_executable(rasm-import main.cpp)
target_link_libraries(rasm-import PRIVATE rasm-importer Boost::program_options)

rasm_add_tests(importer_tests tests rasm-importer rasm::amdgpu)
