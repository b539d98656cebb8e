add_library(scheduler_load STATIC churn.c cluster.c measure.c)
target_include_directories(scheduler_load PUBLIC ${PROJECT_SOURCE_DIR}/tests/unit)
target_link_libraries(scheduler_load PUBLIC rm_core)

add_executable(bench_scheduler main.c)
target_link_libraries(bench_scheduler PRIVATE scheduler_load)
set_target_properties(bench_scheduler PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
unit_test(scaling scheduler_load)
