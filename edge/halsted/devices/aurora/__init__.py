"""The NDI Aurora electromagnetic tracker."""
