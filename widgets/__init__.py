"""JupyterLab panels. Each opens on an example, or takes your data as its first argument."""

from xlmarkov.widgets.panel import Panel
from xlmarkov.widgets.panels.branching import BranchingPanel, ImmigrationPanel
from xlmarkov.widgets.panels.chain import ChainPanel, OrderPanel
from xlmarkov.widgets.panels.cohort import CohortPanel
from xlmarkov.widgets.panels.formula import FormulaPanel
from xlmarkov.widgets.panels.hidden import HiddenPanel
from xlmarkov.widgets.panels.lattice import GridPanel, NetworkPanel
from xlmarkov.widgets.panels.rain import RainPanel

__all__ = [
    "BranchingPanel",
    "ChainPanel",
    "CohortPanel",
    "FormulaPanel",
    "GridPanel",
    "HiddenPanel",
    "ImmigrationPanel",
    "NetworkPanel",
    "OrderPanel",
    "Panel",
    "RainPanel",
]
