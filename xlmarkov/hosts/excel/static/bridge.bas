Private failedAt As Date, failure As String, launches As Long, running As Boolean

Function XLPy()
    ' Or each of a thousand formulas would wait for the same failure.
    If failure <> "" And Now < failedAt + 15 / 86400 Then Err.Raise 1000, Description:=failure
    failure = ""
    If LoadLibrary(PythonFolder & "\" & XLPyDLLName) = 0 Then
        ' In a virtual environment, it is one folder up.
        If LoadLibrary(PythonFolder & "\..\" & XLPyDLLName) = 0 Then failure = XLPyDLLName & " is not beside Python."
    End If
    If failure = "" Then
        If XLPyDLLActivateAuto(XLPy, XLPyCommand & " " & launches, 1) <> 0 Then failure = XLPy
    End If
    If failure <> "" And running Then
        ' COM may still list the Python that died. Another command gets a fresh class id.
        launches = launches + 1
        failure = ""
        If XLPyDLLActivateAuto(XLPy, XLPyCommand & " " & launches, 1) <> 0 Then failure = XLPy
    End If
    running = failure = ""
    If failure <> "" Then
        failedAt = Now
        Err.Raise 1000, Description:=failure
    End If
End Function
