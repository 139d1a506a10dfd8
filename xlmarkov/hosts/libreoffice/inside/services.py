"""What the extension offers to LibreOffice."""

import unohelper

from .functions import Functions, direct
from .interfaces import implementing
from .settings import FORMULAS, SERVICE
from .watching import Job

JOB = "org.xlmarkov.Watching"  # As in Jobs.xcu.
AddIn = implementing(
    Functions,
    "org.xlmarkov.XMarkov",
    "com.sun.star.sheet.XAddIn",
    "com.sun.star.lang.XServiceName",
    "com.sun.star.lang.XServiceInfo",
    **{name: direct(name) for name in FORMULAS},
)
g_ImplementationHelper = unohelper.ImplementationHelper()
g_ImplementationHelper.addImplementation(AddIn, SERVICE, (SERVICE, "com.sun.star.sheet.AddIn"))
g_ImplementationHelper.addImplementation(implementing(Job, "com.sun.star.task.XJob"), JOB, (JOB,))
