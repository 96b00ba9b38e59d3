rasm_sources(sources)
list(FILTER sources EXCLUDE REGEX ^plugin_kit/)
list(FILTER sources EXCLUDE REGEX ^jit/)
add_library(rasm-sdk SHARED ${sources})
add_library(rasm::rasm ALIAS rasm-sdk)
set_target_properties(rasm-sdk PROPERTIES OUTPUT_NAME rasm)
target_include_directories(rasm-sdk
  PUBLIC analysis/include assembler/include builder/include code_object/include emulator/include
         explain/include suite/include
  PRIVATE .)
target_link_libraries(rasm-sdk PUBLIC rasm::core PRIVATE rasm-llvm Boost::headers
                      nlohmann_json::nlohmann_json Threads::Threads tomlplusplus::tomlplusplus)
target_link_options(rasm-sdk PRIVATE
  LINKER:--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
rasm_install(rasm-sdk AS rasm)

add_subdirectory(jit)
add_subdirectory(plugin_kit)

rasm_add_tests_below("")
if(RASM_BUILD_TESTS)
  target_link_libraries(jit_tests PRIVATE rasm::amdgpu)
endif()
if(RASM_BUILD_TESTS)
  target_link_libraries(plugin_kit_tests PRIVATE rasm::conformance rasm::cdna)
endif()
