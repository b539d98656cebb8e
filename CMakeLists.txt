cmake_minimum_required(VERSION 3.22)
project(Elastane VERSION 0.1.0 LANGUAGES C)

option(ELASTANE_WERROR "Treat warnings as errors" OFF)
option(ELASTANE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(ELASTANE_TESTS "Build the tests" OFF)

include(cmake/Compiler.cmake)
include(cmake/Libraries.cmake)

add_subdirectory(proto)
add_subdirectory(src/common)
add_subdirectory(src/rm)
add_subdirectory(src/nm)
add_subdirectory(src/client)
add_subdirectory(src/cli)
add_subdirectory(examples)

if(ELASTANE_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
    add_subdirectory(tests/sim)
    add_subdirectory(tests/bench/core)
endif()
