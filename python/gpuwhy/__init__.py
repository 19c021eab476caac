"""Tells what an NVIDIA GPU did during a notebook cell or a block of code.

%load_ext gpuwhy

%%gpuwhy
train()
"""

from gpuwhy.notebook import load_ipython_extension
from gpuwhy.watching import Report, program, watch

__all__ = ["Report", "load_ipython_extension", "program", "watch"]
