"""Fitting a classifier on coded texts. What it saves can vote as `trained/FOLDER`."""

from poliprompt.training.api import train, train_on
from poliprompt.training.result import Training
from poliprompt.training.settings import TrainSettings

__all__ = ["TrainSettings", "Training", "train", "train_on"]
