tw_registry(fuzz_targets ${CMAKE_CURRENT_LIST_DIR}/targets)
file(GLOB fuzz_targets CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/targets/*.c)
add_library(fuzz_targets STATIC ${CMAKE_CURRENT_LIST_DIR}/fuzz.c
                                ${CMAKE_CURRENT_LIST_DIR}/libfuzzer.c ${fuzz_targets})
target_include_directories(fuzz_targets PUBLIC ${CMAKE_CURRENT_LIST_DIR}/..)
target_link_libraries(fuzz_targets PUBLIC tilewright_core hdf5_archive)

add_executable(fuzz_replay ${CMAKE_CURRENT_LIST_DIR}/replay.c)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)

if(TW_SANITIZE MATCHES fuzzer)
  add_executable(fuzz ${CMAKE_CURRENT_LIST_DIR}/libfuzzer.c)
  target_link_libraries(fuzz PRIVATE fuzz_targets)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  add_compile_definitions(__SANITIZE_ADDRESS__) # as GCC defines it
  # The vector kernels parse nothing, and take Clang minutes to instrument in full.
  file(GLOB vector_kernels ${PROJECT_SOURCE_DIR}/src/kernels/simd/*.c)
  set_property(SOURCE ${vector_kernels} APPEND PROPERTY COMPILE_OPTIONS
                                                        -fno-sanitize=undefined,fuzzer-no-link)
endif()
