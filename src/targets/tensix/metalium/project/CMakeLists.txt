cmake_minimum_required(VERSION 3.20)
project(tilewright_model LANGUAGES CXX)

# Later releases have other devices and kernel calls, so this is for TT-Metalium 0.59.0 alone.
find_path(METALIUM_INCLUDE tt-metalium/host_api.hpp REQUIRED)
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

enable_testing()
add_test(NAME outputs COMMAND host ${PROJECT_SOURCE_DIR})
