# Writes generated/registry/NAME.inc with a line TW_ENTRY(stem) for each C file of FOLDER, so that
# a table with one row per file (commands, chip families) cannot fall behind its folder.
function(tw_registry name folder)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.c)
  set(lines "")
  foreach(file IN LISTS files)
    get_filename_component(stem ${file} NAME_WE)
    string(APPEND lines "TW_ENTRY(${stem})\n")
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/registry/${name}.inc CONTENT "${lines}")
endfunction()
