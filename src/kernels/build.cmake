set(simd ${CMAKE_CURRENT_LIST_DIR}/simd)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(${simd}/avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma;-mf16c")
  set_source_files_properties(${simd}/avx512.c PROPERTIES COMPILE_OPTIONS
                              "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mfma;-mf16c")
else()
  set_source_files_properties(${simd}/avx2.c ${simd}/avx512.c PROPERTIES HEADER_FILE_ONLY ON)
endif()
