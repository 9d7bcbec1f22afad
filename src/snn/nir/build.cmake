set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/linear.c PROPERTIES COMPILE_OPTIONS -O3)
