"""Runs in LibreOffice's own Python. Prints the seconds from an edit to every result, and one of those."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import uno
from com.sun.star.beans import PropertyValue
from com.sun.star.connection import NoConnectException

path, edited, watched, *command = sys.argv[1:]
pipe = f"pipe,name=xlnn{os.getpid()};urp;"
office = subprocess.Popen(
    [*command, "--headless", f"--accept={pipe}"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
)
local = uno.getComponentContext()
resolver = local.ServiceManager.createInstanceWithContext("com.sun.star.bridge.UnoUrlResolver", local)
for _ in range(600):
    try:
        context = resolver.resolve(f"uno:{pipe}StarOffice.ComponentContext")
        break
    except NoConnectException:
        time.sleep(0.1)
desktop = context.ServiceManager.createInstanceWithContext("com.sun.star.frame.Desktop", context)
book = desktop.loadComponentFromURL(Path(path).resolve().as_uri(), "_blank", 0, (PropertyValue("Hidden", 0, True, 0),))
typed, read = (book.NamedRanges.getByName(name).ReferredCells.getCellByPosition(0, 0) for name in (edited, watched))
seconds = []
for value in (0.02, 0.03, 0.04, 0.05, 0.06, 0.07, 0.08):
    start = time.perf_counter()
    typed.Value = value
    book.calculate()
    result = read.Value
    seconds.append(time.perf_counter() - start)
print(json.dumps([min(seconds), result]))
book.close(True)
desktop.terminate()
office.wait()
