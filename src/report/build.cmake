target_link_libraries(tilewright_core PUBLIC jansson csv)

# Compiles in the parts of the HTML page.
foreach(part style.css elements.js tables.js plots.js charts.js page.js)
  set(source ${CMAKE_CURRENT_LIST_DIR}/page/${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/page/${part}.inc CONTENT "${bytes}\n")
endforeach()
