add_library(test_cluster STATIC cluster.c)
target_include_directories(test_cluster PRIVATE ..)
target_link_libraries(test_cluster PUBLIC rm_core PkgConfig::cmocka)

unit_test(fit_index rm_core)
unit_test(locality test_cluster)
unit_test(preemption test_cluster)
unit_test(queues test_cluster)
unit_test(reservations test_cluster)
