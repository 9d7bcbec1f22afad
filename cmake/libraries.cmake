# libtilewright.so and libtilewright.a. Both come from one object in which only the public functions
# are global, so that no name of ours, or of an archive that we use, can clash with a user's.

get_target_property(system_libraries tilewright_core LINK_LIBRARIES)
set(archives ${system_libraries})
list(FILTER archives INCLUDE REGEX "\\.a$")
list(FILTER system_libraries EXCLUDE REGEX "\\.a$")
list(TRANSFORM system_libraries REPLACE "^Threads::Threads$" pthread)
list(TRANSFORM system_libraries REPLACE "^ZLIB::ZLIB$" z)
list(REMOVE_DUPLICATES system_libraries)

add_custom_command(
  OUTPUT tilewright.o
  COMMAND ${CMAKE_LINKER} -r -o tilewright.o --whole-archive $<TARGET_FILE:tilewright_core>
          --no-whole-archive ${archives}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard --keep-global-symbol=tw_* tilewright.o
  DEPENDS tilewright_core
  VERBATIM)

add_library(tilewright_shared SHARED tilewright.o)
add_library(tilewright_static STATIC tilewright.o)
foreach(library tilewright_shared tilewright_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tilewright LINKER_LANGUAGE C)
  target_link_libraries(${library} PRIVATE ${system_libraries})
endforeach()
add_dependencies(tilewright_static tilewright_shared) # or both might write the object at once
