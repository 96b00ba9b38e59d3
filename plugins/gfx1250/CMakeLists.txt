rasm_sources(sources)
rasm_add_plugin(gfx1250 GENERATIONS gfx125x SOURCES ${sources})
