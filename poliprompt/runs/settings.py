"""The run file."""

from typing import Annotated, Literal

from poliprompt.annotation.settings import MethodSettings
from poliprompt.settings import DataSettings, Location, OneOrMore, TaskSettings


class RunSettings(MethodSettings):
    data: DataSettings
    """The texts."""
    task: TaskSettings
    """The question and its labels."""
    human: Annotated[list[Location], OneOrMore] = []
    """More coding sheets. Their codes become `human` rows, but reach no model."""
    replay: bool = False
    """Rebuild the labels from the output folder's record alone. `poliprompt bundle` sets it."""
    labels_format: Literal["csv", "parquet"] = "csv"
    """The format of the labels file."""
