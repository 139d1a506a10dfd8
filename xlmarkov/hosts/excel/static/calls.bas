' Every worksheet function comes through here.
Private Function MarkovCall(formulaName, arguments)
    Dim values, waiting As Boolean, remedy As String
    On Error GoTo failed
    values = AsValues(arguments, waiting)
    ' Excel calls again once it has calculated them. An outer formula just passes this on.
    If waiting Then Err.Raise 1000, , "some of its cells have not been calculated yet. Press F9."
    remedy = "Python did not answer. Run: xlmarkov excel doctor. "
    MarkovCall = WithErrors(ThisWorkbook.XLPy.CallUDF("xlmarkov.udfs", formulaName, values, ThisWorkbook, Application.Caller))
    Exit Function
failed:
    ' The remedy comes first, because the end is cut off.
    MarkovCall = Array(CVErr(2015), Left(formulaName & ": " & remedy & Err.Description, 255))
End Function

Private Function AsValues(arguments, Optional waiting As Boolean)
    Dim values(), k As Long
    If UBound(arguments) < 0 Then
        AsValues = arguments
        Exit Function
    End If
    ReDim values(0 To UBound(arguments))
    For k = 0 To UBound(arguments)
        If IsObject(arguments(k)) Then
            values(k) = CellsOf(Trimmed(arguments(k)), waiting)
        Else
            values(k) = arguments(k)
        End If
    Next k
    AsValues = values
End Function

' Value keeps dates apart from numbers, but rounds currency, which Value2 does not.
' A formula that Excel has not calculated yet is Empty in both.
Private Function CellsOf(area, waiting As Boolean)
    Dim cells, exact, texts, i As Long, j As Long, calculated As Boolean
    On Error Resume Next
    cells = area.Value
    If Err.Number <> 0 Then cells = area.Value2 ' A number too large for its date format.
    On Error GoTo 0
    calculated = IsNull(area.HasFormula)
    If Not calculated Then calculated = area.HasFormula
    If Not IsArray(cells) Then
        If VarType(cells) = vbCurrency Then cells = area.Value2
        If IsEmpty(cells) And calculated Then waiting = True
    Else
        For j = 1 To UBound(cells, 2)
            For i = 1 To UBound(cells, 1)
                Select Case VarType(cells(i, j))
                Case vbCurrency
                    If IsEmpty(exact) Then exact = area.Value2
                    cells(i, j) = exact(i, j)
                Case vbEmpty
                    If calculated And IsEmpty(texts) Then texts = FormulasOf(area)
                    If IsArray(texts) Then
                        If texts(i, j) <> "" Then waiting = True
                    End If
                End Select
            Next i
        Next j
    End If
    CellsOf = cells
End Function

' A protected sheet may hide them.
Private Function FormulasOf(area)
    On Error Resume Next
    FormulasOf = False
    FormulasOf = area.Formula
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
