rasm_sources(sources)
add_library(rasm-core SHARED ${sources})
add_library(rasm::core ALIAS rasm-core)
target_compile_features(rasm-core PUBLIC cxx_std_20)
target_include_directories(rasm-core PUBLIC include)
target_link_libraries(rasm-core PUBLIC fmt::fmt PRIVATE Boost::headers ${CMAKE_DL_LIBS})

list(JOIN RASM_SHIPPED_PLUGINS : shipped)
set_source_files_properties(src/registry.cpp PROPERTIES
  COMPILE_DEFINITIONS "BOOST_DLL_USE_STD_FS;RASM_SHIPPED_PLUGINS=\"${shipped}\"")

rasm_add_tests(core_tests tests)
