cmake_minimum_required(VERSION 3.20)
project(tilewright_model LANGUAGES CXX)

set(TTSIM "" CACHE FILEPATH "A libttsim.so to run on, in place of a card")

find_path(METALIUM_INCLUDE tt-metalium/host_api.hpp REQUIRED)
get_filename_component(metalium_prefix ${METALIUM_INCLUDE} DIRECTORY)

# host/metalium.hpp and kernels/metalium.hpp are for this version alone.
set(wanted 0.59.0)
# conda-forge's package calls itself 0.0, so its record comes first.
file(GLOB record ${metalium_prefix}/conda-meta/tt-metalium-[0-9]*.json)
file(GLOB version_file ${metalium_prefix}/lib*/cmake/tt-metalium/tt-metalium-config-version.cmake)
if(METALIUM_VERSION)
elseif(record MATCHES "tt-metalium-([0-9.]+)-[^/]*$")
  set(METALIUM_VERSION ${CMAKE_MATCH_1})
elseif(version_file)
  include(${version_file})
  set(METALIUM_VERSION ${PACKAGE_VERSION})
endif()
if(NOT METALIUM_VERSION OR METALIUM_VERSION VERSION_EQUAL 0)
  message(FATAL_ERROR "The TT-Metalium in ${metalium_prefix} does not state its version. "
    "If it is ${wanted}, pass -DMETALIUM_VERSION=${wanted}.")
elseif(NOT METALIUM_VERSION VERSION_EQUAL wanted)
  message(FATAL_ERROR "${metalium_prefix} has TT-Metalium ${METALIUM_VERSION}, "
    "and this project needs ${wanted}.")
endif()

find_path(BOOST_INCLUDE boost/container/small_vector.hpp REQUIRED)
find_library(METALIUM tt_metal REQUIRED)
find_library(METALIUM_DEVICE device REQUIRED)

# Metalium compiles the kernels itself, when the host program runs.
add_executable(host host/main.cpp host/model.cpp)
target_compile_features(host PRIVATE cxx_std_20)
target_compile_definitions(host PRIVATE SPDLOG_FMT_EXTERNAL FMT_HEADER_ONLY)
target_include_directories(host SYSTEM PRIVATE
  ${METALIUM_INCLUDE} ${METALIUM_INCLUDE}/metalium-thirdparty ${BOOST_INCLUDE})
target_link_libraries(host PRIVATE ${METALIUM} ${METALIUM_DEVICE})

# Metalium's libraries find what they need beside themselves, such as a newer libstdc++.
get_filename_component(metalium_libraries ${METALIUM} DIRECTORY)
target_link_directories(host PRIVATE ${metalium_libraries})

if(TTSIM)
  find_package(Python3 3.10 REQUIRED)
  set(private ${PROJECT_BINARY_DIR}/metalium)
  file(REMOVE_RECURSE ${private})
  execute_process(COMMAND ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/simulator/prepare.py
    ${metalium_prefix} ${private} COMMAND_ERROR_IS_FATAL ANY)
  target_sources(host PRIVATE simulator/bridge.cpp)
  target_compile_definitions(host PRIVATE SLOW_DISPATCH PRIVATE_METALIUM="${private}")
  target_link_libraries(host PRIVATE ${TTSIM})
  set_target_properties(host PROPERTIES ENABLE_EXPORTS ON)
endif()

enable_testing()
add_test(NAME outputs COMMAND host ${PROJECT_SOURCE_DIR})
