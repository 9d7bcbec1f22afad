# Optimising vectors wider than the machine's takes long, and only their logic is under test.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/wide.c PROPERTIES COMPILE_OPTIONS
                            "-Og;-fno-sanitize=all;-Wno-psabi")
