from dataclasses import dataclass

from dashboard.alerts.conditions.collapses import OfCollapses
from dashboard.alerts.conditions.windowed import WindowedShare


@dataclass(frozen=True)
class Share(OfCollapses, WindowedShare):
    title = "High collapse rate"
    purpose = "Too large a share of batches collapsed over a length of time."
    metric = "rate"
