REM With VBA support, ranges arrive whole, so an #N/A among the data does not stop the call.
Option VBASupport 1

Private idleService As Object

Private Function MarkovCall(formulaName, arguments)
    Dim answer, cells, i As Long, j As Long
    On Error GoTo failed
    Dim given(UBound(arguments) + 1)
    For i = 0 To UBound(arguments)
        If IsObject(arguments(i)) Then
            Set given(i) = arguments(i).CellRange
        ElseIf Not IsError(arguments(i)) Then
            given(i) = arguments(i)
        End If
    Next i
    REM Reading a range can calculate other cells, and Basic cannot re-enter one object's method.
    Dim service As Object
    Set service = idleService
    Set idleService = Nothing
    If service Is Nothing Then Set service = createUnoService("org.xlmarkov.Markov")
    answer = service.forward(Array(formulaName), given)
    Set idleService = service
    Dim result(UBound(answer), UBound(answer(0)))
    For i = 0 To UBound(answer)
        cells = answer(i)
        For j = 0 To UBound(cells)
            result(i, j) = cells(j)
        Next j
    Next i
    MarkovCall = result
    Exit Function
failed:
    MarkovCall = "#VALUE! " & formulaName & ": " & Error$
End Function
