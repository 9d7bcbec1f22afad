target_link_libraries(tilewright_core PUBLIC jansson csv)
