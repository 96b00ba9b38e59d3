rasm_sources(sources)
rasm_add_plugin(cdna GENERATIONS cdna1 cdna2 cdna3 cdna4 SOURCES ${sources})
