name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # Debian 12 packages LLVM 16, 19 and 22.
    container: debian:12
    timeout-minutes: 45
    env:
      # PyPI's torch brings several gigabytes of CUDA.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test
