set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED COMPONENTS program_options)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
if(RASM_BUILD_TESTS)
  find_package(GTest REQUIRED)
  find_package(benchmark REQUIRED)
endif()

# LLVM is linked statically: that starts several times faster than libLLVM.so, and lets a host
# program load an LLVM of its own.
find_program(RASM_LLVM_CONFIG llvm-config-22 REQUIRED)
function(rasm_ask_llvm variable)
  execute_process(COMMAND ${RASM_LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(answer UNIX_COMMAND "${answer}")
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()
rasm_ask_llvm(RASM_LLVM_TOOLS --bindir)
rasm_ask_llvm(llvm_includes --includedir)
rasm_ask_llvm(llvm_archives --link-static --libfiles
              amdgpuasmparser amdgpudisassembler amdgpudesc amdgpuinfo mcparser)

add_library(rasm-llvm INTERFACE)
target_include_directories(rasm-llvm SYSTEM INTERFACE ${llvm_includes})
target_link_libraries(rasm-llvm INTERFACE ${llvm_archives} z zstd)
