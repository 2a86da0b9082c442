# The examples use the shared library, and run with the tests.
foreach(name block_product bundle curve_fit flow_step newton ranges refactor sliding_window
    solve_file square)
  add_executable(example_${name} ${name}.c)
  target_link_libraries(example_${name} PRIVATE helmert_shared m)
endforeach()

add_test(NAME example_block_product COMMAND example_block_product)
set_tests_properties(example_block_product PROPERTIES PASS_REGULAR_EXPRESSION "6 15\n16 15")
add_test(NAME example_bundle COMMAND example_bundle)
set_tests_properties(example_bundle PROPERTIES
  PASS_REGULAR_EXPRESSION "converged; camera 2 is at x = 1.000")
add_test(NAME example_curve_fit COMMAND example_curve_fit)
set_tests_properties(example_curve_fit PROPERTIES
  PASS_REGULAR_EXPRESSION "a = 2.500, b = 1.300, c = 0.500")
add_test(NAME example_flow_step COMMAND example_flow_step)
set_tests_properties(example_flow_step PROPERTIES
  PASS_REGULAR_EXPRESSION "the total is 1.000000, and its centre has moved 10.000 cells")
add_test(NAME example_newton COMMAND example_newton)
set_tests_properties(example_newton PROPERTIES
  PASS_REGULAR_EXPRESSION "1 choice of pivots leave the first node at 0.890980 V")
add_test(NAME example_ranges COMMAND example_ranges)
set_tests_properties(example_ranges PROPERTIES PASS_REGULAR_EXPRESSION "the beacon is at 3.000 4.000")
add_test(NAME example_refactor COMMAND example_refactor)
set_tests_properties(example_refactor PROPERTIES
  PASS_REGULAR_EXPRESSION "the end has 1.000 and the middle 1.000")
add_test(NAME example_sliding_window COMMAND example_sliding_window)
set_tests_properties(example_sliding_window PROPERTIES
  PASS_REGULAR_EXPRESSION "the robot is at 100.000")
add_test(NAME example_square COMMAND example_square)
set_tests_properties(example_square PROPERTIES
  PASS_REGULAR_EXPRESSION "converged; pose 2 is at 1.000 1.000")
add_test(NAME example_solve_file
  COMMAND example_solve_file ${PROJECT_SOURCE_DIR}/tests/cases/angle-wrap.g2o -)
set_tests_properties(example_solve_file PROPERTIES PASS_REGULAR_EXPRESSION "VERTEX_SE2 2 .*EDGE_SE2")
