! Takes a dot product through the Fortran interface.
program dot
    implicit none
    double precision, external :: ddot
    print '(f0.1)', ddot(3, [1d0, 2d0, 3d0], 1, [4d0, 5d0, 6d0], 1) ! 32.0
end program dot
