cmake_minimum_required(VERSION 3.18)
project(norm C)

find_package(BLAS REQUIRED)
find_path(CBLAS_INCLUDE_DIR cblas.h REQUIRED)

add_executable(norm norm.c)
target_include_directories(norm PRIVATE ${CBLAS_INCLUDE_DIR})
target_link_libraries(norm BLAS::BLAS)
