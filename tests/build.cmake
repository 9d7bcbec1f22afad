# Each tests/FOLDER/test_NAME.c is a cmocka program called FOLDER_NAME. Every other C file under
# tests/ is a helper that any of them may call, except in fuzz/, which has its own rules.
file(GLOB_RECURSE test_programs CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/test_*.c)
file(GLOB_RECURSE test_helpers CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
list(REMOVE_ITEM test_helpers ${test_programs})
list(FILTER test_helpers EXCLUDE REGEX "^${CMAKE_CURRENT_LIST_DIR}/fuzz/")

add_library(test_support STATIC ${test_helpers})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_LIST_DIR})
target_link_libraries(test_support PUBLIC tilewright_core cmocka)

foreach(source IN LISTS test_programs)
  file(RELATIVE_PATH name ${CMAKE_CURRENT_LIST_DIR} ${source})
  string(REGEX REPLACE "test_([^/]*)\\.c$" "\\1" name ${name})
  string(REPLACE "/" "_" name ${name})
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# Every header in one file, which does not compile if a name has two definitions. Those in
# kernels/simd are left out: each instruction set compiles them anew.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.h
     ${PROJECT_SOURCE_DIR}/src/*.h)
list(FILTER headers EXCLUDE REGEX "/src/kernels/simd/")
list(TRANSFORM headers REPLACE "^${PROJECT_SOURCE_DIR}/(include|src)/(.*)" "#include \"\\2\"\n")
list(JOIN headers "" includes)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/tests/every_header.c CONTENT "${includes}")
add_library(every_header OBJECT ${PROJECT_BINARY_DIR}/generated/tests/every_header.c)
target_link_libraries(every_header PRIVATE tilewright_core)
