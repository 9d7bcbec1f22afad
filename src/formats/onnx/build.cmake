find_library(NANOPB_LIBRARY protobuf-nanopb REQUIRED)
target_link_libraries(tilewright_core PUBLIC ${NANOPB_LIBRARY})
