"""The study of Parisi et al., "Making the Most of Scarce Input Data in Deep Learning-based Source
Code Classification for Heterogeneous Device Mapping" (2022). `study.reproduce` runs all of it.
"""
