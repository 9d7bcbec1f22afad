# What the Python package carries besides its sources.
install(TARGETS tilewright_shared LIBRARY DESTINATION tilewright COMPONENT wheel)
install(TARGETS tilewright RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
