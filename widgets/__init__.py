"""JupyterLab panels. Each opens on an example, or takes your data as its first argument."""

from xlmarkov.widgets.panel import Panel
from xlmarkov.widgets.panels.branching import BranchingPanel
from xlmarkov.widgets.panels.chain import ChainPanel
from xlmarkov.widgets.panels.cohort import CohortPanel
from xlmarkov.widgets.panels.events import EventsPanel
from xlmarkov.widgets.panels.formula import FormulaPanel
from xlmarkov.widgets.panels.hidden import HiddenPanel
from xlmarkov.widgets.panels.immigration import ImmigrationPanel
from xlmarkov.widgets.panels.lattice import GridPanel
from xlmarkov.widgets.panels.network import NetworkPanel
from xlmarkov.widgets.panels.order import OrderPanel
from xlmarkov.widgets.panels.rain import RainPanel
from xlmarkov.widgets.panels.strategy import StrategyPanel

__all__ = [
    "BranchingPanel",
    "ChainPanel",
    "CohortPanel",
    "EventsPanel",
    "FormulaPanel",
    "GridPanel",
    "HiddenPanel",
    "ImmigrationPanel",
    "NetworkPanel",
    "OrderPanel",
    "Panel",
    "RainPanel",
    "StrategyPanel",
]
