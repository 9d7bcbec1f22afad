cmake_minimum_required(VERSION 3.20)
project(tilewright VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A compiler and simulator for AI accelerators")

option(TW_WERROR "Treat warnings as errors" OFF)
option(TW_TESTS "Build the tests" ON)
set(TW_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -fno-math-errno $<$<BOOL:${TW_WERROR}>:-Werror>)
if(TW_SANITIZE)
  add_compile_options(-fsanitize=${TW_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${TW_SANITIZE})
endif()

# With paths relative to the checkout, pip's copy of it compiles nothing again.
find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_C_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

include(cmake/registry.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "^${PROJECT_SOURCE_DIR}/src/cli/")
add_library(tilewright_core STATIC ${library_sources})
target_include_directories(tilewright_core PUBLIC include src ${PROJECT_BINARY_DIR}/generated)
find_package(Threads REQUIRED)
target_link_libraries(tilewright_core PUBLIC Threads::Threads m)

# A folder names its own libraries, flags and programs in its build.cmake.
file(GLOB_RECURSE folder_rules CONFIGURE_DEPENDS src/build.cmake)
if(TW_TESTS)
  enable_testing()
  file(GLOB_RECURSE test_rules CONFIGURE_DEPENDS tests/build.cmake examples/build.cmake)
endif()
file(GLOB_RECURSE bench_rules CONFIGURE_DEPENDS bench/build.cmake)
foreach(rules IN LISTS folder_rules test_rules bench_rules)
  include(${rules})
endforeach()

include(cmake/libraries.cmake)
if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  include(cmake/install.cmake)
  include(cmake/deb.cmake)
endif()
