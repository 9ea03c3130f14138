"""Who reads which store entry: in files, charts, overlays, Git's HEAD and clusters.

`gather` finds the readers, as the types of `found`. `known` answers whether an entry is still read.
"""
