# Each example is also a test of what it prints.
function(tw_example name printed)
  add_executable(example_${name} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${name}.c)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                                                   RUNTIME_OUTPUT_DIRECTORY examples)
  target_link_libraries(example_${name} PRIVATE tilewright_core)
  add_test(NAME example_${name} COMMAND example_${name} ${ARGN}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${printed}"
                                                  FAIL_REGULAR_EXPRESSION "Sanitizer|runtime error")
endfunction()

tw_example(simulate "1600 GB/s: [0-9.]+ us" gemm:64x1024x1024 tpu-v3-core)
tw_example(retime "GB/s, gemm takes [0-9]+ cycles" gemm:64x1024x1024 tpu-v3-core)
tw_example(classify "^trousers" examples/fashion_mnist/cnn.onnx tpu-v3-core)
tw_example(fit_line "^slope 3.000")
