set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/sweep/journal.c PROPERTIES
                            COMPILE_DEFINITIONS TW_VERSION="${PROJECT_VERSION}")
