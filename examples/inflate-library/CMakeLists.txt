cmake_minimum_required(VERSION 3.16)
project(pieces CXX)

find_package(deflate REQUIRED)
add_executable(pieces pieces.cpp)
target_link_libraries(pieces deflate::deflate)
