"""The voters that need no key: classifiers fitted on the coded texts."""

from poliprompt.classifiers.local.fit import fit_local
from poliprompt.classifiers.local.models import KINDS, LocalModels

__all__ = ["KINDS", "LocalModels", "fit_local"]
