find_package(ZLIB REQUIRED)
target_link_libraries(tilewright_core PUBLIC ZLIB::ZLIB)
