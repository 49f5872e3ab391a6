"""Pumice under PyTorch: `torch.compile(model, backend="pumice")`. docs/pytorch.md is the manual."""

from pumice.torch._backend import backend
from pumice.torch._interop import describe
from pumice.torch._report import Fallback, Report, profile, report

__all__ = ["Fallback", "Report", "backend", "describe", "profile", "report"]
