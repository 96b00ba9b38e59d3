file(GLOB sources CONFIGURE_DEPENDS conformance/*.cpp)
add_library(rasm-conformance SHARED ${sources})
add_library(rasm::conformance ALIAS rasm-conformance)
target_include_directories(rasm-conformance PUBLIC include)
target_link_libraries(rasm-conformance PUBLIC rasm::rasm PRIVATE rasm::amdgpu)
rasm_install(rasm-conformance AS conformance)

rasm_install_functions(RasmPlugin.cmake conformance_test.cpp)
