cmake_minimum_required(VERSION 3.10)
project(solve CXX)

find_package(keelblas 0.1 REQUIRED)

add_executable(solve solve.cpp)
target_compile_features(solve PRIVATE cxx_std_14)
target_link_libraries(solve keelblas::keelblas)

add_executable(solve_static solve.cpp)
target_compile_features(solve_static PRIVATE cxx_std_14)
target_link_libraries(solve_static keelblas::static)
