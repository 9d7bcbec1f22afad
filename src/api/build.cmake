set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/job.c PROPERTIES
                            COMPILE_DEFINITIONS TW_VERSION="${PROJECT_VERSION}")
