"""Power cuts and failing disks, and the means to tell what they cost."""
