# keelblas as a conda environment's libblas and libcblas. LAPACK comes from conda-forge's Netlib build.
context:
  # conda-forge numbers every BLAS by the LAPACK release whose interface it has.
  interface: 3.11.0
  build: 0_keelblas

recipe:
  name: keelblas
  version: ${{ interface }}

outputs:
  - package:
      name: libblas
    source:
      path: ../..
    build:
      string: ${{ build }}
      script:
        # conda's flags would raise the oldest processor that the library runs on.
        - env -u CFLAGS -u CPPFLAGS -u RUSTFLAGS -u CARGO_BUILD_TARGET make libblas
        - install -D -m 755 target/libblas/release/libkeelblas.so "$PREFIX/lib/libblas.so.3"
        - ln -s libblas.so.3 "$PREFIX/lib/libblas.so"
    requirements:
      build:
        - ${{ compiler('c') }}
        - sysroot_${{ target_platform }} 2.17.*
        - rust >=1.89
        - make
      run_constraints:
        - libcblas ==${{ interface }} ${{ build }}
        - liblapack ${{ interface }}.* *_netlib
        - liblapacke ${{ interface }}.* *_netlib

  - package:
      name: libcblas
    build:
      string: ${{ build }}
      script:
        - mkdir -p "$PREFIX/lib"
        - ln -s libblas.so.3 "$PREFIX/lib/libcblas.so.3"
        - ln -s libblas.so.3 "$PREFIX/lib/libcblas.so"
    requirements:
      host:
        - ${{ pin_subpackage('libblas', exact=True) }}
      run:
        - ${{ pin_subpackage('libblas', exact=True) }}

about:
  summary: A BLAS that never takes its host down
  license: MIT OR Apache-2.0
