project('norm', 'c')
executable('norm', 'norm.c', dependencies: dependency('blas'))
