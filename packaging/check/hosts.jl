# Under `keelblas run`: the thread count, and LinearAlgebra's own tests of its BLAS calls.
using LinearAlgebra, Test

for count in (2, 1, 2)
    BLAS.set_num_threads(count)
    @test BLAS.get_num_threads() == count
    @test ccall((:keelblas_get_num_threads, "libkeelblas.so.0"), Cint, ()) == count
end
println("threads obeyed")

let a = rand(60, 60), symmetric = Symmetric(a + a')
    @test eigvals(symmetric) ≈ eigvals(Matrix(symmetric) + 1e-13 * a)
end

@testset "$name" for name in ("blas", "matmul")
    include(joinpath(Sys.STDLIB, "LinearAlgebra", "test", "$name.jl"))
end
