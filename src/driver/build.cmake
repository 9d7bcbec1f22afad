foreach(folder actions kinds emitters chip_sources backends)
  tw_registry(${folder} ${CMAKE_CURRENT_LIST_DIR}/${folder})
endforeach()
