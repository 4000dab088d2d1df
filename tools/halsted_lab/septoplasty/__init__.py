"""The four classifiers of Ahmidi et al. 2015, and its experiments."""
