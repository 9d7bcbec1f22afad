# The shared HDF5 loads curl, TLS and Kerberos, which would slow down the start of every command.
find_path(HDF5_HEADERS hdf5.h PATHS /usr/include/hdf5/serial NO_CMAKE_FIND_ROOT_PATH REQUIRED)
find_library(HDF5_ARCHIVE NAMES libhdf5_serial.a libhdf5.a REQUIRED)
set_source_files_properties(
  ${CMAKE_CURRENT_LIST_DIR}/store.c ${CMAKE_CURRENT_LIST_DIR}/lzf_filter.c
  ${PROJECT_SOURCE_DIR}/tests/fuzz/targets/nir.c
  PROPERTIES COMPILE_OPTIONS "-isystem;${HDF5_HEADERS}")
target_link_libraries(tilewright_core PUBLIC ${HDF5_ARCHIVE} sz z lzf ${CMAKE_DL_LIBS} m)
