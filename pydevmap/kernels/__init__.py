"""The C kernels that ship with the package. They can be measured on any machine."""
