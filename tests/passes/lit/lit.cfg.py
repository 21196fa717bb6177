import os
from pathlib import Path

import lit.formats

config = globals()["config"]
parameters = globals()["lit_config"].params
major = parameters["major"]
plugin = parameters["plugin"]
tools = parameters["tools"]

config.name = f"pydevmap-llvm{major}"
config.test_format = lit.formats.ShTest()
config.suffixes = [".c", ".cpp", ".cl", ".ll"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = parameters["output"]
config.environment["PATH"] = os.environ["PATH"]

opt = f"{tools}/opt -load-pass-plugin={plugin}"
config.substitutions += [
    ("%emit", f"{tools}/clang -S -emit-llvm -Xclang -disable-llvm-passes -o -"),
    ("%print", f"{opt} -disable-output '-passes=print<pydevmap>'"),
    ("%decide", f"{opt} -S -passes=pydevmap"),
    ("%opt", opt),
    ("FileCheck", "FileCheck-19"),
]
