foreach(folder actions kinds emitters chip_sources backends)
  tw_registry(${folder} ${CMAKE_CURRENT_LIST_DIR}/${folder})
endforeach()
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/sweep/journal.c PROPERTIES
                            COMPILE_DEFINITIONS TW_VERSION="${PROJECT_VERSION}")
