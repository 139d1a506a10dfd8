' Every worksheet function comes through here.
Private Function MarkovCall(formulaName, arguments)
    On Error GoTo failed
    ' As in xlwings: this control is disabled while the function wizard is open.
    If Not Application.CommandBars("Standard").Controls(1).Enabled Then
        MarkovCall = "(calculated when you press OK)"
        Exit Function
    End If
    MarkovCall = WithErrors(ThisWorkbook.XLPy.CallUDF("xlmarkov.udfs", formulaName, AsValues(arguments), ThisWorkbook, Application.Caller))
    Exit Function
failed:
    MarkovCall = Array(CVErr(2015), Left(formulaName & ": " & Err.Description & " If every formula fails, run: xlmarkov excel doctor", 255))
End Function

Private Function AsValues(arguments)
    Dim values(), k As Long
    If UBound(arguments) < 0 Then
        AsValues = arguments
        Exit Function
    End If
    ReDim values(0 To UBound(arguments))
    For k = 0 To UBound(arguments)
        If IsObject(arguments(k)) Then
            ' Value would round cells formatted as currency to four decimals.
            values(k) = Trimmed(arguments(k)).Value2
        Else
            values(k) = arguments(k)
        End If
    Next k
    AsValues = values
End Function

' Whole columns and rows end where the sheet's used range does.
Private Function Trimmed(area)
    Dim used As Range, height As Long, breadth As Long
    If area.Areas.Count > 1 Then Err.Raise 1000, , "A range has several separate areas. Select one."
    height = area.Rows.Count
    breadth = area.Columns.Count
    Set used = area.Worksheet.UsedRange
    If height = area.Worksheet.Rows.Count Then height = used.Row + used.Rows.Count - 1
    If breadth = area.Worksheet.Columns.Count Then breadth = used.Column + used.Columns.Count - 1
    Set Trimmed = area.Resize(height, breadth)
End Function

' Python cannot return a true error, so it sends the error's text.
Private Function WithErrors(ByVal result)
    Dim i As Long, j As Long
    If Not IsArray(result) Then
        result = AsError(result)
    ElseIf IsTable(result) Then
        For i = LBound(result, 1) To UBound(result, 1)
            For j = LBound(result, 2) To UBound(result, 2)
                If VarType(result(i, j)) = vbString Then result(i, j) = AsError(result(i, j))
            Next j
        Next i
    Else
        For i = LBound(result) To UBound(result)
            result(i) = AsError(result(i))
        Next i
    End If
    WithErrors = result
End Function

Private Function IsTable(result) As Boolean
    On Error Resume Next
    IsTable = UBound(result, 2) >= 0
End Function

Private Function AsError(item)
    AsError = item
    If VarType(item) <> vbString Then Exit Function
    If item = "#N/A" Then AsError = CVErr(2042)
    If item = "#NUM!" Then AsError = CVErr(2036)
    If item = "#VALUE!" Then AsError = CVErr(2015)
End Function
