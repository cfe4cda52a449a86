# Loaded by `keelblas run` before the user's code. The library is preloaded, so its name finds it.
module Keelblas

# By its identity, since the project's load path may leave out the standard library.
const ID = Base.PkgId(Base.UUID("37e2e46d-f89d-539d-b4ee-838fcccc9c8e"), "LinearAlgebra")
const BLAS = Base.require(ID).BLAS

if isdefined(BLAS, :lbt_forward)
    const THREADS = BLAS.get_num_threads()
    # What keelblas lacks of LAPACK stays with the library that is there already.
    BLAS.lbt_forward("libkeelblas.so.0"; suffix_hint = BLAS.BlasInt == Int64 ? "64_" : "")
    isempty(get(ENV, "KEELBLAS_NUM_THREADS", "")) && BLAS.set_num_threads(THREADS)
end

end
