find_package(GTest REQUIRED)

add_executable(model-tests world.cc kubelet.cc guard_calls.cc best_level.cc falsify.cc history.cc
               model_test.cc)
target_link_libraries(model-tests PRIVATE guard-engine GTest::gtest_main)
set_target_properties(model-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_test(NAME model-tests COMMAND model-tests)
