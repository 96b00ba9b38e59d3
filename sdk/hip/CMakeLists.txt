# The files beside this one are part of librasm. This builds what lives in lib/rasm/hip, away from
# the system's library path.
set(home lib/rasm/hip)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${home})

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/compiler compiler/*)
foreach(header IN LISTS headers)
  configure_file(compiler/${header} ${PROJECT_BINARY_DIR}/${home}/include/${header} COPYONLY)
endforeach()
install(DIRECTORY compiler/ DESTINATION ${home}/include)
include(RasmHip.cmake)
rasm_install_functions(RasmHip.cmake)

find_path(RASM_HIP_BITCODE ocml.bc PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/amdgcn/bitcode REQUIRED)
set_source_files_properties(hipcc.cpp TARGET_DIRECTORY rasm-sdk PROPERTIES COMPILE_DEFINITIONS
  "RASM_HIP_COMPILER=\"${RASM_LLVM_TOOLS}/clang++\";RASM_HIP_BITCODE=\"${RASM_HIP_BITCODE}\"")
set_source_files_properties(gpu.cpp TARGET_DIRECTORY rasm-sdk PROPERTIES
  COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__ COMPILE_OPTIONS -isystem${CMAKE_CURRENT_SOURCE_DIR}/compiler)

add_library(rasm-hip-redirect MODULE loader/redirect.cpp)
set_target_properties(rasm-hip-redirect PROPERTIES PREFIX "" OUTPUT_NAME redirect)
rasm_install(rasm-hip-redirect)

# A weak definition of every exported function, which a real one replaces.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/runtime/exports.map)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${exports})
file(READ ${exports} text)
string(REPLACE ";" "," text "${text}")
string(REGEX MATCHALL "[A-Za-z0-9_]+," names "${text}")
list(TRANSFORM names REPLACE "(.+)," "[[gnu::weak]] int \\1() { return rasm_hip_unsupported(\"\\1\")@end@ }")
list(JOIN names "\n" stubs)
string(REPLACE @end@ ";" stubs "${stubs}")
file(CONFIGURE OUTPUT unsupported.cpp
     CONTENT "extern \"C\" {\nint rasm_hip_unsupported(const char* name);\n@stubs@\n}\n")

file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp)
list(FILTER sources EXCLUDE REGEX release.cpp$)
add_library(rasm-hip-runtime OBJECT ${sources} ${CMAKE_CURRENT_BINARY_DIR}/unsupported.cpp)
target_include_directories(rasm-hip-runtime SYSTEM PUBLIC compiler)
target_include_directories(rasm-hip-runtime PRIVATE .)
target_compile_definitions(rasm-hip-runtime PUBLIC __HIP_PLATFORM_AMD__)
target_link_libraries(rasm-hip-runtime PUBLIC rasm::rasm)

foreach(release 5 6 7)
  set(library rasm-hip-${release})
  add_library(${library} SHARED runtime/release.cpp)
  target_compile_definitions(${library} PRIVATE RASM_HIP_RELEASE=${release})
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:rasm-hip-runtime>)
  target_link_options(${library} PRIVATE LINKER:--no-undefined,-z,nodelete,--version-script=${exports})
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME amdhip64 SUFFIX .so.${release} LINK_DEPENDS ${exports})
  add_dependencies(rasm-hip-redirect ${library})
endforeach()
rasm_install(rasm-hip-5 AS hip)
rasm_install(rasm-hip-6)
rasm_install(rasm-hip-7)

add_library(rasm::hip ALIAS rasm-hip-5)
target_compile_definitions(rasm-hip-5 INTERFACE __HIP_PLATFORM_AMD__)
target_include_directories(rasm-hip-5 SYSTEM INTERFACE
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/${home}/include> $<INSTALL_INTERFACE:${home}/include>)

if(RASM_BUILD_TESTS)
  add_subdirectory(tests/programs)
endif()
