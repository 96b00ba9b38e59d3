rasm_sources(sources)
list(FILTER sources EXCLUDE REGEX "^(hip/loader|hip/runtime|jit|plugin_kit)/")
add_library(rasm-sdk SHARED ${sources})
add_library(rasm::rasm ALIAS rasm-sdk)
set_target_properties(rasm-sdk PROPERTIES OUTPUT_NAME rasm)
target_include_directories(rasm-sdk
  PUBLIC analysis/include assembler/include builder/include code_object/include emulator/include
         explain/include hip/include suite/include
  PRIVATE .)
target_link_libraries(rasm-sdk PUBLIC rasm::core PRIVATE rasm-llvm Boost::headers
                      nlohmann_json::nlohmann_json Threads::Threads tomlplusplus::tomlplusplus)
target_link_options(rasm-sdk PRIVATE
  LINKER:--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
rasm_embed_steps(rasm-sdk emulator/checks/uninit.cpp)
rasm_install(rasm-sdk AS rasm)

add_subdirectory(hip)
add_subdirectory(jit)
add_subdirectory(plugin_kit)

rasm_add_tests_below("")
if(RASM_BUILD_TESTS)
  target_link_libraries(jit_tests PRIVATE rasm::amdgpu)
  if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    # No bitcode is kept then, so nothing is compiled.
    set_tests_properties(jit_tests PROPERTIES DISABLED ON)
  endif()
endif()
if(RASM_BUILD_TESTS)
  target_link_libraries(plugin_kit_tests PRIVATE rasm::conformance rasm::cdna)
  find_library(RASM_REAL_HIP amdhip64 REQUIRED)
  target_compile_definitions(hip_tests PRIVATE RASM_REAL_HIP="${RASM_REAL_HIP}")
  target_link_libraries(hip_tests PRIVATE amd_comgr)
  add_dependencies(hip_tests hip-client hip-scenes)
endif()
