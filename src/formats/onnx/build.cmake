find_library(NANOPB_LIBRARY protobuf-nanopb REQUIRED)
target_link_libraries(tilewright_core PUBLIC ${NANOPB_LIBRARY})
tw_registry(onnx_families ${CMAKE_CURRENT_LIST_DIR}/ops)
