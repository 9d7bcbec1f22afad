set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/update.c PROPERTIES COMPILE_OPTIONS -O3)
