# Only the decoder has HDF5. It is a program of its own, which the library carries as bytes, so that
# no installed form has a path to find.
find_path(HDF5_HEADERS hdf5.h PATHS /usr/include/hdf5/serial NO_CMAKE_FIND_ROOT_PATH REQUIRED)
# The shared HDF5 loads curl, TLS and Kerberos, which would slow down every start.
find_library(HDF5_ARCHIVE NAMES libhdf5_serial.a libhdf5.a REQUIRED)
add_library(hdf5_archive INTERFACE)
target_include_directories(hdf5_archive SYSTEM INTERFACE ${HDF5_HEADERS})
target_link_libraries(hdf5_archive INTERFACE ${HDF5_ARCHIVE} sz z Threads::Threads ${CMAKE_DL_LIBS} m)

file(GLOB decoder_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/decoder/*.c)
add_executable(nir_decoder ${decoder_sources} ${CMAKE_CURRENT_LIST_DIR}/graph.c src/base/arena.c
                           src/base/error.c src/base/plain.c)
target_include_directories(nir_decoder PRIVATE include src)
target_link_libraries(nir_decoder PRIVATE hdf5_archive lzf)
if(NOT TW_SANITIZE)
  target_link_options(nir_decoder PRIVATE -s)
endif()

add_custom_command(
  OUTPUT nir_decoder.o
  COMMAND ${CMAKE_LINKER} -r -z noexecstack -b binary -o nir_decoder.o nir_decoder
  DEPENDS nir_decoder
  VERBATIM)
get_target_property(core_sources tilewright_core SOURCES)
list(REMOVE_ITEM core_sources ${decoder_sources})
set_property(TARGET tilewright_core PROPERTY SOURCES ${core_sources}
                                                     ${PROJECT_BINARY_DIR}/nir_decoder.o)
