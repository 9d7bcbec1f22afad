# libcsv is under the LGPL, so it is linked dynamically.
target_link_libraries(tilewright_core PUBLIC csv inih jansson)
find_package(ZLIB REQUIRED)
target_link_libraries(tilewright_core PUBLIC ZLIB::ZLIB)
