rasm_sources(sources)
rasm_add_plugin(rdna GENERATIONS rdna1 rdna2 rdna3 rdna3_5 rdna4 SOURCES ${sources})
