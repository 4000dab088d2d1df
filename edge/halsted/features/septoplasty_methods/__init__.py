"""What the classifiers of Ahmidi et al. 2015 read from one surgeon's part of a septoplasty.

Nothing is imported here: `curve_code`, `motifs` and `hmm` load numba, and `profiles` does not need it.
"""
